package shuffle

import (
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/memory"
)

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
	g := &Groups[K, V]{keyed: m.held, table: newTable[K, run](m.held.Key, m.held.key)}
	values, e, flat := newKeeper(m.task, m.held.Value, input.Fresh), new(Entry[K, V]), m.held.Value.Flat()
	input.Records(func(record Entry[K, V]) bool {
		if g == nil {
			*e = record
			parts.add(e)
			return true
		}
		kept := g.values.Add(member[V]{value: record.Value})
		if !flat {
			values.keep(&kept.value)
		}
		// The table is small at first, and so is a batch: long keys then cannot pile up unseen.
		n := g.values.Len()
		if g.unlinked = append(g.unlinked, record.Key); len(g.unlinked) >= min(batchSize, n/16) {
			g.link(m.task)
		} else if flat {
			return true
		}
		// One record has to be held whatever it takes.
		if n == 1 || n < maxKeys && reserved.Fit(g.tableSize+g.values.Size()+4*int64(n)+values.size()) {
			return true
		}
		g.finish(m.task)
		if reserved.Release(); oneKey {
			g.values, g.onDisk = Vector[member[V]]{}, input.Records
			return false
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
		return true
	})
	if g != nil && g.onDisk == nil {
		g.finish(m.task)
	}
	return g
}
