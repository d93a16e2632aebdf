package shuffle

import (
	"iter"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/internal/keyhash"
)

// Groups holds the values of some keys. Keys are numbered, and values listed, in
// the order of their arrival.
type Groups[K comparable, V any] struct {
	keyed  Keyed[K, V]
	table  table[K, run]
	values Vector[member[V]]
	// order lists the values of the keys that have several, key after key.
	order []int32
	// onDisk replaces values if there is one key, with more than memory holds.
	onDisk iter.Seq[Entry[K, V]]
	// whole says that these are all the groups of the input.
	whole bool
	// probe is a key on the heap, where a hash function needs it.
	probe K
	// next is the key after the one that was last found.
	next int
	// unlinked holds the keys of the latest values, which are not in the table yet.
	unlinked []K
	// tableSize is the table's size when keys were last linked.
	tableSize int64
}

// run has the number of a key's only value, or else where in order its values start.
type run struct{ first, count int32 }

type member[V any] struct {
	value V
	key   int32
}

// Len returns the number of keys.
func (g *Groups[K, V]) Len() int { return len(g.table.entries) }

// Key returns the i-th key.
func (g *Groups[K, V]) Key(i int) K { return g.table.entries[i].Key }

// Count returns how many values the i-th key has, or at least 2 if they are on disk.
func (g *Groups[K, V]) Count(i int) int { return int(g.table.entries[i].Value.count) }

// InOrder yields the number and rank of each key, by rank. Ranks rise from one round to the next.
func (g *Groups[K, V]) InOrder() iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		for numbers := range inRankOrder(g.keyed.key, keyhash.ColumnOf(g.table.entries)) {
			g.prefetchValues(numbers)
			for _, n := range numbers {
				if !yield(int(n), rankOf(g.keyed.Hash(&g.table.entries[n].Key))) {
					return
				}
			}
		}
	}
}

// Find returns the number of a key, or -1.
func (g *Groups[K, V]) Find(key K) int {
	// Two inputs that came out of tables are in the same order, as in each round of a
	// loop that joins its result with a cached dataset.
	if g.next < g.Len() && g.Key(g.next) == key {
		if g.next++; g.next%batchSize == 1 {
			g.prefetchFrom(g.next)
		}
		return g.next - 1
	}
	g.probe = key
	i := int(g.table.index.find(unsafe.Pointer(&g.probe), keyhash.ColumnOf(g.table.entries)))
	if i >= 0 {
		g.next = i + 1
	}
	return i
}

// Each yields the values of the i-th key, and reports whether it got to the end.
func (g *Groups[K, V]) Each(i int, yield func(V) bool) bool {
	if g.onDisk != nil {
		return g.eachOnDisk(yield)
	}
	r := g.table.entries[i].Value
	if r.count == 1 {
		return yield(g.values.At(int(r.first)).value)
	}
	for _, at := range g.order[r.first:][:r.count] {
		if !yield(g.values.At(int(at)).value) {
			return false
		}
	}
	return true
}

func (g *Groups[K, V]) eachOnDisk(yield func(V) bool) bool {
	for e := range g.onDisk {
		if !yield(e.Value) {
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
	r := g.table.entries[i].Value
	values := make([]V, 0, r.count)
	if r.count > 1 && g.onDisk == nil { // in a loop without calls, the misses overlap
		for _, at := range g.order[r.first:][:r.count] {
			values = append(values, g.values.At(int(at)).value)
		}
		return values
	}
	g.Each(i, func(v V) bool {
		values = append(values, v)
		return true
	})
	return values
}

// link gives the latest values the numbers of their keys.
func (g *Groups[K, V]) link(t *executor.Task) {
	numbers := g.table.addAll(keyhash.ColumnOf(g.unlinked))
	entries, at := g.table.entries, g.values.Len()-len(numbers)
	for i, n := range numbers {
		r := &entries[n].Value
		r.first, r.count = int32(at+i), r.count+1
		g.values.At(at + i).key = n
	}
	g.unlinked, g.tableSize = g.unlinked[:0], g.table.size()
	t.Check(executor.Hopeless(g.table.keys.Err))
}

// finish lists each key's values together, by a counting sort. A linked list would
// cost a cache miss for each value, one after another.
func (g *Groups[K, V]) finish(t *executor.Task) {
	g.link(t)
	entries, end := g.table.entries, int32(0)
	for i := range entries {
		if r := &entries[i].Value; r.count > 1 {
			end += r.count
			r.first = end
		}
	}
	g.order = make([]int32, end)
	// Each batch first takes its places in order and then fills them, so that both can be prefetched.
	var keys, places [batchSize]int32
	for to := g.values.Len(); to > 0 && end > 0; to -= batchSize {
		n := min(to, batchSize)
		for i := range n {
			keys[i] = g.values.At(to - 1 - i).key
		}
		prefetchElements(entries, keys[:n])
		for i, key := range keys[:n] {
			if places[i] = absent; entries[key].Value.count > 1 {
				entries[key].Value.first--
				places[i] = entries[key].Value.first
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
