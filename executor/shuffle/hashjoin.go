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
	// part is zero unless the records come from a spill.
	part part
	// inputBytes is zero unless the whole input has been spilled, and is then the size of that spill.
	inputBytes int64
}

// round reports whether visit always asked for more.
func (j hashJoin) round(held heldInput, streamed part, depth int) bool {
	reserved := j.task.Memory.Reserve()
	if depth == maxSpillDepth && !held.part.hasOneKey(j.held.entryType) {
		reserved = memory.Unlimited()
	}
	defer reserved.Release()
	heldParts := newHashSpill(j.task, j.held.entryType, depth, held.part)
	defer heldParts.remove()
	if loaded := j.load(held, reserved, heldParts); loaded != nil {
		loaded.depth, loaded.inputBytes = depth, held.inputBytes
		return j.visit(loaded, streamed.records)
	}

	heldParts.finish()
	streamedParts := newHashSpill(j.task, j.streamed, depth, streamed)
	defer streamedParts.remove()
	streamed.records(streamedParts.add)
	for number := range spillParts {
		p := heldParts.part(number)
		heldPart := heldInput{load: func(l *groupLoader) { p.records(l.add) }, fresh: !p.isFiltered, part: p, inputBytes: max(held.inputBytes, heldParts.size)}
		if !j.round(heldPart, streamedParts.part(number), depth+1) {
			return false
		}
	}
	return true
}

// load returns nil if the input did not fit, and went to the spill instead.
func (j hashJoin) load(input heldInput, reserved *memory.Reservation, spill *hashSpill) *groups {
	held := j.held
	l := &groupLoader{
		task: j.task, reserved: reserved, spill: spill, part: input.part, keys: newSlice(held.key.Reflect, 0),
		values: newRetainer(j.task, held.value.codec, input.fresh), hasFlatValues: held.value.codec.Flat(),
		hasFlatKeys: held.key.codec.Flat(), bufferedAtKeys: j.task.Buffered,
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
	keys                       slice
	hasFlatKeys, hasFlatValues bool
	// bufferedAtKeys is the task's Buffered from when keys was last emptied.
	bufferedAtKeys int64

	task     *executor.Task
	reserved *memory.Reservation
	spill    *hashSpill
	part     part
	values   *retainer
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
	} else if !l.hasFlatKeys && l.task.Buffered-l.bufferedAtKeys > minKeyLimit { // keys keep their read buffers alive
		l.addKeys()
		l.keys.zero(0, batchSize)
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
	l.keys.len, l.tableSize, l.bufferedAtKeys = 0, l.groups.table.size(), l.task.Buffered
	l.task.Check(executor.Hopeless(l.groups.table.keys.Err))
}

func (l *groupLoader) finish() {
	l.addKeys()
	l.keys.zero(0, batchSize)
	l.groups.sortValues()
}

// leaveMemory frees the values, and reports whether the loader wants more.
func (l *groupLoader) leaveMemory() bool {
	g, keyed := l.groups, l.groups.keyed
	l.finish()
	// Dividing a part with one key would not help, so its values are read from disk each time.
	if l.reserved.Release(); l.part.hasOneKey(keyed) {
		g.values, g.onDisk = UntypedVector{}, l.part.records
		return false
	}
	entry := keyed.entry.New()
	for key := range int32(g.table.entries.len) {
		g.eachEntry(key, entry, func() { l.spill.add(entry) })
	}
	l.groups = nil
	return true
}
