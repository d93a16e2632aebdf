package shuffle

import (
	"iter"
	"math"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/memory"
)

// Groups holds the values of some keys. Keys are numbered, and values listed, in
// the order of their arrival.
type Groups[K comparable, V any] struct {
	keyed  Keyed[K, V]
	table  table[K, chain]
	values Vector[link[V]]
	// onDisk replaces values if there is one key, with more than memory holds.
	onDisk iter.Seq[Entry[K, V]]
	// whole says that these are all the groups of the input.
	whole bool
	// probe is a key on the heap, where a hash function needs it.
	probe K
}

type chain struct{ first, last, count int32 }

type link[V any] struct {
	value V
	next  int32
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
	g.probe = key
	return g.table.find(g.keyed.Hash(&g.probe), &g.probe)
}

// Each yields the values of the i-th key, and reports whether it got to the end.
func (g *Groups[K, V]) Each(i int, yield func(V) bool) bool {
	if g.onDisk != nil {
		return g.eachOnDisk(yield)
	}
	c := g.table.entries[i].Value
	for at, left := c.first, c.count; left > 0; left-- {
		l := g.values.At(int(at))
		if at = l.next; !yield(l.value) {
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
	values := make([]V, 0, g.table.entries[i].Value.count)
	g.Each(i, func(v V) bool {
		values = append(values, v)
		return true
	})
	return values
}

func (g *Groups[K, V]) add(e Entry[K, V]) *V {
	g.probe = e.Key
	hash, at := g.keyed.Hash(&g.probe), int32(g.values.Len())
	i := g.table.find(hash, &g.probe)
	if i < 0 {
		i = g.table.add(hash, &g.probe, g.keyed.Key)
		g.table.entries[i].Value.first = at
	} else {
		g.values.At(int(g.table.entries[i].Value.last)).next = at
	}
	c := &g.table.entries[i].Value
	c.last, c.count = at, c.count+1
	return &g.values.Add(link[V]{value: e.Value}).value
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
	g := &Groups[K, V]{keyed: m.held, table: newTable[K, chain]()}
	values, e := newKeeper(m.task, m.held.Value, input.Fresh), new(Entry[K, V])
	for *e = range input.Records {
		if g == nil {
			parts.add(e)
			continue
		}
		values.keep(g.add(*e))
		m.task.Check(executor.Hopeless(g.table.keys.Err))
		// One record has to be held whatever it takes.
		if n := g.values.Len(); n == 1 || n < math.MaxInt32 && reserved.Fit(g.table.size()+g.values.Size()+values.size()) {
			continue
		}
		if reserved.Release(); oneKey {
			g.values, g.onDisk = Vector[link[V]]{}, input.Records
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
	return g
}
