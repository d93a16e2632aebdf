package shuffle

import (
	"iter"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/memory"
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
	unlinked []Entry[K, struct{}]
	hashes   []uint64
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

// InOrder yields the number and the rank of each key. Ranks rise, also from one
// round to the next.
func (g *Groups[K, V]) InOrder() iter.Seq2[int, uint64] {
	return inRankOrder(g.table.entries, g.keyed.Hash)
}

// Find returns the number of a key, or -1.
func (g *Groups[K, V]) Find(key K) int {
	// Two inputs that came out of tables are in the same order, as in each round of a
	// loop that joins its result with a cached dataset.
	if g.next < g.Len() && g.Key(g.next) == key {
		g.next++
		return g.next - 1
	}
	g.probe = key
	i := g.table.find(g.keyed.Hash(&g.probe), &g.probe)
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

func (g *Groups[K, V]) add(t *executor.Task, e *Entry[K, V]) *V {
	// The table is small at first, and so is a batch: long keys then cannot pile up unseen.
	if len(g.unlinked) >= min(batchSize, g.values.Len()/16) {
		g.link(t)
	}
	g.unlinked = append(g.unlinked, Entry[K, struct{}]{Key: e.Key})
	return &g.values.Add(member[V]{value: e.Value}).value
}

// link gives the latest values the numbers of their keys.
func (g *Groups[K, V]) link(t *executor.Task) {
	var found [batchSize]int32
	batch := g.unlinked
	g.hashes = hashAll(&g.table, batch, slices.Grow(g.hashes[:0], len(batch)))
	findAll(&g.table, g.hashes, batch, found[:])
	for b, hash := range g.hashes {
		i, at := int(found[b]), g.values.Len()-len(batch)+b
		if i < 0 {
			i = g.table.find(hash, &batch[b].Key)
		}
		if i < 0 {
			i = g.table.add(hash, &batch[b].Key)
			g.table.entries[i].Value.first = int32(at)
		}
		g.table.entries[i].Value.count++
		g.values.At(at).key = int32(i)
	}
	g.unlinked = batch[:0]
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
	for at := g.values.Len() - 1; at >= 0 && end > 0; at-- {
		if r := &entries[g.values.At(at).key].Value; r.count > 1 {
			r.first--
			g.order[r.first] = int32(at)
		}
	}
}

// Group has visit see all values of each key together, in as many rounds as
// memory requires. It reports whether visit always asked for more.
func Group[K comparable, V any](t *executor.Task, k Keyed[K, V], input Input[Entry[K, V]], visit func(*Groups[K, V]) bool) bool {
	nothing := Input[Entry[K, V]]{Records: func(func(Entry[K, V]) bool) {}}
	return Match(t, k, input, k, nothing, func(g *Groups[K, V], _ Input[Entry[K, V]]) bool { return visit(g) })
}

// Match is the hash join behind every operation on two inputs. In each round,
// visit gets some groups of held, and the records of streamed that could belong
// to them. If held fits in memory there is one round. Otherwise both inputs are
// divided by hash on disk, again and again if need be.
func Match[K comparable, V, W any](t *executor.Task, hk Keyed[K, V], held Input[Entry[K, V]], sk Keyed[K, W], streamed Input[Entry[K, W]], visit func(*Groups[K, V], Input[Entry[K, W]]) bool) bool {
	m := matcher[K, V, W]{t, hk, sk, visit}
	return m.round(held, streamed, false, 0)
}

type matcher[K comparable, V, W any] struct {
	task     *executor.Task
	held     Keyed[K, V]
	streamed Keyed[K, W]
	visit    func(*Groups[K, V], Input[Entry[K, W]]) bool
}

// round is told if held has only one key, and then can read it again.
func (m matcher[K, V, W]) round(held Input[Entry[K, V]], streamed Input[Entry[K, W]], oneKey bool, depth int) bool {
	reserved := m.task.Memory.Reserve()
	if depth == maxSpillDepth && !oneKey {
		reserved = memory.Unlimited()
	}
	defer reserved.Release()
	heldParts := newHashSpill(m.task, m.held, depth)
	defer heldParts.remove()
	if groups := m.load(held, oneKey, reserved, heldParts); groups != nil {
		groups.whole = depth == 0
		return m.visit(groups, streamed)
	}

	heldParts.finish()
	streamedParts := newHashSpill(m.task, m.streamed, depth)
	defer streamedParts.remove()
	e := new(Entry[K, W])
	for *e = range streamed.Records {
		streamedParts.add(e)
	}
	for part := range spillParts {
		if !m.round(Input[Entry[K, V]]{heldParts.read(part), true}, Input[Entry[K, W]]{streamedParts.read(part), true}, heldParts.oneKey(part), depth+1) {
			return false
		}
	}
	return true
}

// load returns nil if the input went to parts instead.
func (m matcher[K, V, W]) load(input Input[Entry[K, V]], oneKey bool, reserved *memory.Reservation, parts *hashSpill[K, V]) *Groups[K, V] {
	g := &Groups[K, V]{keyed: m.held, table: newTable[K, run](m.held.Key, m.held.hashMany)}
	values, e := newKeeper(m.task, m.held.Value, input.Fresh), new(Entry[K, V])
	for *e = range input.Records {
		if g == nil {
			parts.add(e)
			continue
		}
		values.keep(g.add(m.task, e))
		// One record has to be held whatever it takes.
		if n := g.values.Len(); n == 1 || n < maxKeys && reserved.Fit(g.table.size()+g.values.Size()+4*int64(n)+values.size()) {
			continue
		}
		g.finish(m.task)
		if reserved.Release(); oneKey {
			g.values, g.onDisk = Vector[member[V]]{}, input.Records
			return g
		}
		for i := range g.Len() {
			e.Key = g.Key(i)
			g.Each(i, func(v V) bool {
				e.Value = v
				parts.add(e)
				return true
			})
		}
		g = nil
	}
	if g != nil {
		g.finish(m.task)
	}
	return g
}
