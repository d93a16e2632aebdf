package shuffle

import (
	"iter"
	"reflect"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/memory"
)

// hashJoin is Match without its types.
type hashJoin struct {
	task     *executor.Task
	held     heldType
	streamed *entryType
	visit    func(held *groups, streamed iter.Seq[*untyped]) bool
}

// heldType describes the side of a join that is held in memory.
type heldType struct {
	*entryType
	groupEntry, member reflect.Type
}

// heldInput is the records of that side.
type heldInput struct {
	// load gives all records to a loader.
	load  func(*groupLoader)
	fresh bool
	// singleKey is set for a spilled part in which all records have the same key. Dividing that
	// part again would not help, so if it does not fit, its values are read from disk each time.
	singleKey iter.Seq[*untyped]
}

// round reports whether visit always asked for more.
func (j hashJoin) round(held heldInput, streamed iter.Seq[*untyped], depth int) bool {
	reserved := j.task.Memory.Reserve()
	if depth == maxSpillDepth && held.singleKey == nil {
		reserved = memory.Unlimited()
	}
	defer reserved.Release()
	heldParts := newHashSpill(j.task, j.held.entryType, depth)
	defer heldParts.remove()
	if loaded := j.load(held, reserved, heldParts); loaded != nil {
		loaded.isWhole = depth == 0
		return j.visit(loaded, streamed)
	}

	heldParts.finish()
	streamedParts := newHashSpill(j.task, j.streamed, depth)
	defer streamedParts.remove()
	streamed(streamedParts.add)
	for part := range spillParts {
		records := heldParts.read(part)
		heldPart := heldInput{load: func(l *groupLoader) { records(l.add) }, fresh: true}
		if heldParts.hasOneKey(part) {
			heldPart.singleKey = records
		}
		if !j.round(heldPart, streamedParts.read(part), depth+1) {
			return false
		}
	}
	return true
}

// load returns nil if the input did not fit, and went to the spill instead.
func (j hashJoin) load(input heldInput, reserved *memory.Reservation, spill *hashSpill) *groups {
	held := j.held
	l := &groupLoader{
		task: j.task, reserved: reserved, spill: spill, singleKey: input.singleKey, keys: newSlice(held.key.Reflect, 0),
		values: newRetainer(j.task, held.value.codec, input.fresh), hasFlatValues: held.value.codec.Flat(),
		groups: &groups{
			keyed: held.entryType, table: newTable(held.entryType, held.groupEntry), values: NewUntypedVector(held.member),
			rangeOffset: held.groupEntry.Field(1).Offset, keyOffset: held.member.Field(1).Offset,
		},
	}
	l.keys.reserve(batchSize)
	if input.load(l); l.groups != nil && l.groups.onDisk == nil {
		l.finish()
	}
	return l.groups
}

// groupLoader reads an input into groups, and changes over to a spill when memory runs out.
type groupLoader struct {
	// groups is nil once the input goes to the spill.
	groups *groups
	// keys holds the keys of the latest values, which are not in the table yet.
	keys          slice
	hasFlatValues bool

	task      *executor.Task
	reserved  *memory.Reservation
	spill     *hashSpill
	singleKey iter.Seq[*untyped]
	values    *retainer
	// tableSize is the table's size when keys were last added.
	tableSize int64
}

// add takes an entry, and reports whether the loader wants more.
func (l *groupLoader) add(entry *untyped) bool {
	if l.groups == nil {
		return l.spill.add(entry)
	}
	keyed, value := l.groups.keyed, l.groups.values.Add()
	keyed.value.Assign(value, fieldAt(entry, keyed.valueOffset))
	keyed.key.Assign(l.keys.at(l.keys.len), entry)
	return l.afterAdd(value)
}

// afterAdd follows the storing of a value in the groups, and of its key past the end of keys.
// It reports whether the loader wants more.
func (l *groupLoader) afterAdd(value *untyped) bool {
	g := l.groups
	if !l.hasFlatValues {
		l.values.retain(value)
	}
	// Batches are small while the groups are, so that long keys cannot pile up unmeasured.
	n := g.values.Len()
	if l.keys.len++; l.keys.len >= min(batchSize, n/16) {
		l.addKeys()
	} else if l.hasFlatValues {
		return true
	}
	// One record has to be held whatever its size.
	if n == 1 || n < maxKeys && l.reserved.Fit(l.tableSize+g.values.Size()+4*int64(n)+l.values.size()) {
		return true
	}
	return l.leaveMemory()
}

func (l *groupLoader) addKeys() {
	l.groups.addKeys(l.keys.column())
	l.keys.len, l.tableSize = 0, l.groups.table.size()
	l.task.Check(executor.Hopeless(l.groups.table.keys.Err))
}

func (l *groupLoader) finish() {
	l.addKeys()
	l.groups.sortValues()
}

// leaveMemory frees the values, and reports whether the loader wants more.
func (l *groupLoader) leaveMemory() bool {
	g, keyed := l.groups, l.groups.keyed
	l.finish()
	if l.reserved.Release(); l.singleKey != nil {
		g.values, g.onDisk = UntypedVector{}, l.singleKey
		return false
	}
	entry := keyed.entry.New()
	for key := range g.table.entries.len {
		keyed.key.Assign(entry, g.table.entries.at(key))
		for _, at := range g.valueIndexes(int32(key)) {
			keyed.value.Assign(fieldAt(entry, keyed.valueOffset), g.values.At(int(at)))
			l.spill.add(entry)
		}
	}
	l.groups = nil
	return true
}
