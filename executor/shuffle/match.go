package shuffle

import (
	"iter"
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/executor"
)

// Group has visit see all values of each key together, in as many rounds as
// memory requires. It reports whether visit always asked for more.
//
//go:noinline
func Group[K comparable, V any](t *executor.Task, k Keyed[K, V], input Input[Entry[K, V]], visit func(*Groups[K, V]) bool) bool {
	join := hashJoin{task: t, held: heldTypeOf(k), streamed: k.untyped, visit: func(g *groups, _ iter.Seq[*untyped]) bool {
		return visit(&Groups[K, V]{core: g})
	}}
	return join.round(heldInputOf(input), part{records: func(func(*untyped) bool) {}}, 0)
}

// Match is the hash join behind CoGroup. In each round,
// visit gets some groups of held, and the records of streamed that could belong
// to them. If held fits in memory there is one round. Otherwise both inputs are
// divided by hash on disk, again and again if need be.
//
//go:noinline
func Match[K comparable, V, W any](t *executor.Task, hk Keyed[K, V], held Input[Entry[K, V]], sk Keyed[K, W], streamed Input[Entry[K, W]], visit func(*Groups[K, V], Input[Entry[K, W]]) bool) bool {
	join := hashJoin{task: t, held: heldTypeOf(hk), streamed: sk.untyped, visit: func(g *groups, records iter.Seq[*untyped]) bool {
		if g.depth == 0 {
			return visit(&Groups[K, V]{core: g}, streamed)
		}
		return visit(&Groups[K, V]{core: g}, Input[Entry[K, W]]{typedSeq[Entry[K, W]](records), true})
	}}
	return join.round(heldInputOf(held), part{records: untypedSeq(streamed.Records)}, 0)
}

func heldTypeOf[K comparable, V any](k Keyed[K, V]) heldType {
	return heldType{k.untyped, reflect.TypeFor[groupEntry[K]](), reflect.TypeFor[member[V]]()}
}

//go:noinline
func heldInputOf[K comparable, V any](input Input[Entry[K, V]]) heldInput {
	return heldInput{fresh: input.Fresh, load: func(l *groupLoader) {
		keys, spilled := unsafe.Slice((*K)(l.keys.first), batchSize), new(Entry[K, V])
		input.Records(func(entry Entry[K, V]) bool {
			if l.groups == nil {
				*spilled = entry
				return l.spill.add(erase(spilled))
			}
			value := l.groups.values.Add()
			*(*V)(unsafe.Pointer(value)), keys[l.keys.len] = entry.Value, entry.Key
			return l.afterAdd(value)
		})
	}}
}
