package shuffle

import (
	"iter"
	"unsafe"
)

// Groups holds the values of some keys. Keys are numbered, and values listed, in
// the order of their arrival.
type Groups[K comparable, V any] struct {
	_    [0]func() // keeps Groups from being comparable
	core *groups
	// wanted is the argument of Find, on the heap, where the hash table needs it.
	wanted K
}

// groupEntry and member are the records in the table and the vector of a groups, which reaches
// their fields by offset.
type (
	groupEntry[K any] struct {
		key    K
		values valueRange
	}
	member[V any] struct {
		Value V
		// Key is the number of the value's key.
		Key int32
	}
)

// Len returns the number of keys.
func (g *Groups[K, V]) Len() int { return g.core.table.entries.len }

// Key returns the i-th key.
func (g *Groups[K, V]) Key(i int) K {
	return unsafe.Slice((*groupEntry[K])(g.core.table.entries.first), g.core.table.entries.len)[i].key
}

// Count returns how many values the i-th key has, or at least 2 if they are on disk.
func (g *Groups[K, V]) Count(i int) int { return int(g.core.checkedRange(i).count) }

// InOrder yields the number and rank of each key, by rank. Ranks rise from one round to the next.
func (g *Groups[K, V]) InOrder() iter.Seq2[int, uint64] { return g.core.inOrder }

// Find returns the number of a key, or -1.
func (g *Groups[K, V]) Find(key K) int {
	// Two inputs that came out of tables are in the same order, as in each round of a
	// loop that joins its result with a cached dataset.
	if core := g.core; core.next < core.table.entries.len && *(*K)(unsafe.Pointer(core.table.entries.at(core.next))) == key {
		return core.takeNext()
	}
	g.wanted = key
	return g.core.find(erase(&g.wanted))
}

// Each yields the values of the i-th key, and reports whether it got to the end.
func (g *Groups[K, V]) Each(i int, yield func(V) bool) bool {
	core := g.core
	r := core.checkedRange(i)
	switch {
	case core.onDisk != nil:
		return core.eachOnDisk(byValue(yield))
	case r.count == 1:
		return yield(*(*V)(unsafe.Pointer(core.values.At(int(r.first)))))
	}
	for _, at := range core.order[r.first:][:r.count] {
		if !yield(*(*V)(unsafe.Pointer(core.values.At(int(at))))) {
			return false
		}
	}
	return true
}

// Slice returns the values of the i-th key, and none for -1.
func (g *Groups[K, V]) Slice(i int) []V {
	if i < 0 {
		return nil
	}
	core := g.core
	r := core.checkedRange(i)
	if core.onDisk != nil {
		return *(*[]V)(core.sliceFromDisk())
	}
	values := make([]V, r.count)
	if r.count == 1 {
		values[0] = *(*V)(unsafe.Pointer(core.values.At(int(r.first))))
		return values
	}
	for n, at := range core.order[r.first:][:r.count] { // in a loop without calls, the cache misses overlap
		values[n] = *(*V)(unsafe.Pointer(core.values.At(int(at))))
	}
	return values
}
