package shuffle

import (
	"iter"
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/executor/internal/keyhash"
	"github.com/vonk/vonk/executor/internal/prefetch"
)

// groups is a Groups without its types.
type groups struct {
	keyed *entryType
	// table has a groupEntry for each key, and values has a member for each value.
	table  table
	values UntypedVector
	// rangeOffset locates groupEntry.values, and keyOffset locates member.Key.
	rangeOffset, keyOffset uintptr
	// order lists the values of the keys that have several, key after key.
	order []int32
	// onDisk replaces values if there is a single key, whose values do not fit in memory.
	onDisk iter.Seq[*untyped]
	// depth counts how often the input was divided. At zero, these are all its groups.
	depth int
	// inputBytes is as in heldInput.
	inputBytes int64
	// next is the key after the key that was last found.
	next int
}

// valueRange says where a key's values are. If count is 1, first is the value's index in the
// vector. Otherwise first is where the key's run starts in groups.order.
type valueRange struct{ first, count int32 }

func (g *groups) rangeOf(key int32) *valueRange {
	return (*valueRange)(unsafe.Add(unsafe.Pointer(g.table.entries.at(int(key))), g.rangeOffset))
}

func (g *groups) checkedRange(key int) valueRange {
	if uint(key) >= uint(g.table.entries.len) {
		panic("shuffle.Groups: index out of range")
	}
	return *g.rangeOf(int32(key))
}

func (g *groups) keyOfValue(value int) *int32 {
	return (*int32)(unsafe.Add(unsafe.Pointer(g.values.At(value)), g.keyOffset))
}

func (g *groups) inOrder(yield func(key int, rank uint64) bool) {
	for keys := range inRankOrder(g.keyed.hasher, g.table.entries.column()) {
		g.prefetchValues(keys)
		for _, key := range keys {
			if !yield(int(key), rankOf(g.keyed.hash(g.table.entries.at(int(key))))) {
				return
			}
		}
	}
}

// takeNext is find for a key that is known to follow the key that was last found.
func (g *groups) takeNext() int {
	if g.next++; g.next%batchSize == 1 {
		g.prefetchFrom(g.next)
	}
	return g.next - 1
}

func (g *groups) find(key *untyped) int {
	number := int(g.table.index.find(unsafe.Pointer(key), g.table.entries.column()))
	if number >= 0 {
		g.next = number + 1
	}
	return number
}

// valueIndexes returns where a key's values are in the vector.
func (g *groups) valueIndexes(key int32) []int32 {
	r := g.rangeOf(key)
	if r.count == 1 {
		return unsafe.Slice(&r.first, 1)
	}
	return g.order[r.first:][:r.count]
}

func (g *groups) eachOnDisk(yield func(value *untyped) bool) bool {
	for entry := range g.onDisk {
		if !yield(fieldAt(entry, g.keyed.valueOffset)) {
			return false
		}
	}
	return true
}

// eachValue is Groups.Each.
func (g *groups) eachValue(key int32, yield func(value *untyped) bool) bool {
	if g.onDisk != nil {
		return g.eachOnDisk(yield)
	}
	for _, at := range g.valueIndexes(key) {
		if !yield(g.values.At(int(at))) {
			return false
		}
	}
	return true
}

// eachEntry sets entry to the key with each of its values, and calls use. It always returns true.
func (g *groups) eachEntry(key int32, entry *untyped, use func()) bool {
	g.keyed.key.Assign(entry, g.table.entries.at(int(key)))
	return g.eachValue(key, func(value *untyped) bool {
		g.keyed.value.Assign(fieldAt(entry, g.keyed.valueOffset), value)
		use()
		return true
	})
}

// countValues is exact even if the values are on disk.
func (g *groups) countValues(key int32) (count uint64) {
	if g.onDisk == nil {
		return uint64(g.rangeOf(key).count)
	}
	for range g.onDisk {
		count++
	}
	return count
}

// sliceFromDisk returns a *[]V with all values of the single key.
func (g *groups) sliceFromDisk() unsafe.Pointer {
	values := newSlice(g.keyed.value.Reflect, 0)
	g.eachOnDisk(func(value *untyped) bool {
		g.keyed.value.Assign(values.at(values.extend(1)), value)
		return true
	})
	header := reflect.New(reflect.SliceOf(values.element))
	header.Elem().Set(reflect.SliceAt(values.element, values.first, values.len))
	return header.UnsafePointer()
}

// addKeys adds the keys of the latest values to the table, and tells each value its key's number.
func (g *groups) addKeys(keys keyhash.Column) {
	numbers, _ := g.table.addAll(keys)
	first := g.values.Len() - len(numbers)
	for i, key := range numbers {
		r := g.rangeOf(key)
		r.first, r.count = int32(first+i), r.count+1
		*g.keyOfValue(first + i) = key
	}
}

// sortValues lists each key's values together in order, by a counting sort. A linked list
// would cost a cache miss for each value, one after another.
func (g *groups) sortValues() {
	end := int32(0)
	for key := range int32(g.table.entries.len) {
		if r := g.rangeOf(key); r.count > 1 {
			end += r.count
			r.first = end
		}
	}
	g.order = make([]int32, end)
	// Each batch first picks its places in order and then fills them, so that both steps can be prefetched.
	var keys, places [batchSize]int32
	for to := g.values.Len(); to > 0 && end > 0; to -= batchSize {
		n := min(to, batchSize)
		for i := range n {
			keys[i] = *g.keyOfValue(to - 1 - i)
		}
		prefetch.Elements(g.table.entries.first, g.table.entries.size, keys[:n])
		for i, key := range keys[:n] {
			places[i] = absent
			if r := g.rangeOf(key); r.count > 1 {
				r.first--
				places[i] = r.first
			}
		}
		prefetchElements(g.order, places[:n])
		for i, place := range places[:n] {
			if place != absent {
				g.order[place] = int32(to - 1 - i)
			}
		}
	}
}
