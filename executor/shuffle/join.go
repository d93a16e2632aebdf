package shuffle

import (
	"iter"
	"unsafe"

	"github.com/vonk/vonk/executor"
)

// Joiner takes the results of Join. Each function reports whether it wants more, and a nil
// function drops those results.
type Joiner[K comparable, V, W any] struct {
	// Both takes a streamed record and a held value with the same key. Repeated says that the
	// record comes with other values too, and shared that the value may come again.
	Both         func(streamed *Entry[K, W], held V, repeated, shared bool) bool
	StreamedOnly func(*Entry[K, W]) bool
	HeldOnly     func(K, V) bool
	// Once makes one result of a key, however many records either input has.
	Once bool
}

// Join pairs the records of two inputs by key, in the order of the streamed input. The held values
// without a match come last. However many results there are, it spills at most a few times its input.
//
//go:noinline
func Join[K comparable, V, W any](t *executor.Task, hk Keyed[K, V], held Input[Entry[K, V]], sk Keyed[K, W], streamed Input[Entry[K, W]], j Joiner[K, V, W]) {
	spilled := &spilledJoin{task: t, held: heldTypeOf(hk), streamed: sk.untyped, once: j.Once}
	if j.Both != nil {
		spilled.both = func(e, value *untyped, repeated bool) bool {
			return j.Both((*Entry[K, W])(unsafe.Pointer(e)), *(*V)(unsafe.Pointer(value)), repeated, false)
		}
	}
	spilled.streamedOnly = *(*func(*untyped) bool)(unsafe.Pointer(&j.StreamedOnly)) // both kinds of function take one pointer
	if j.HeldOnly != nil {
		spilled.heldOnly = byValue(func(e Entry[K, V]) bool { return j.HeldOnly(e.Key, e.Value) })
	}
	spilled.run(heldInputOf(held), untypedSeq(streamed.Records), func(g *groups) { joinInMemory(t, &Groups[K, V]{core: g}, streamed, j) })
}

func joinInMemory[K comparable, V, W any](t *executor.Task, g *Groups[K, V], streamed Input[Entry[K, W]], j Joiner[K, V, W]) {
	var current *Entry[K, W]
	repeated, more := false, true
	var matched []bool // only if needed, since each write to the slice misses the cache
	if j.Once || j.HeldOnly != nil {
		matched = make([]bool, g.Len())
	}
	pair := func(value V) bool {
		t.Poll()
		more = j.Both(current, value, repeated, true)
		return more && !j.Once
	}
	Probe(t, g, streamed, func(e *Entry[K, W], i int) bool {
		if i < 0 {
			more = j.StreamedOnly == nil || j.StreamedOnly(e)
			return more
		}
		if j.Both != nil && (!j.Once || !matched[i]) {
			current, repeated = e, g.Count(i) > 1
			g.Each(i, pair)
		}
		if matched != nil {
			matched[i] = true
		}
		return more
	})
	if more && j.HeldOnly != nil {
		g.InOrder()(func(i int, _ uint64) bool {
			return matched[i] || g.Each(i, func(value V) bool { return j.HeldOnly(g.Key(i), value) })
		})
	}
}

// run is Join without its types. If the held input fits in memory, inMemory does the rest.
func (j *spilledJoin) run(held heldInput, streamed iter.Seq[*untyped], inMemory func(*groups)) {
	j.inOrder = spill{task: j.task, records: j.streamed.entry, segments: 1}
	j.unmatched = spill{task: j.task, records: j.held.entry, segments: 1}
	j.answers = spill{task: j.task, segments: 1}
	defer removeAll([]*spill{&j.inOrder, &j.unmatched, &j.answers})

	keyType := *j.streamed
	keyType.entry = keyType.key // an entry starts with its key
	keys := func(yield func(*untyped) bool) {
		streamed(func(entry *untyped) bool {
			j.inOrder.write(0, entry)
			j.streamedRecords++
			return yield(entry)
		})
	}
	join := hashJoin{task: j.task, held: j.held, streamed: &keyType, visit: func(g *groups, keys iter.Seq[*untyped]) bool {
		if g.depth == 0 {
			inMemory(g)
		} else {
			j.answerPart(g, keys)
		}
		return true
	}}
	if join.round(held, part{records: keys}, 0); j.parts != nil {
		j.emitAll()
	}
}
