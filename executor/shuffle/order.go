package shuffle

import (
	"cmp"
	"iter"
	"math"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
)

// Numbered is a value with its place in a stream.
type Numbered[T any] struct {
	N     int64
	Value T
}

// AfterAll is the place of results that come from no streamed record.
const AfterAll = math.MaxInt64

// MatchInOrder is Match for results that follow the streamed input. Visit emits
// each with the number of the record that it came from. If there is more than one
// round, the results are sorted back into that order.
func MatchInOrder[K comparable, V, W, U any](t *executor.Task, hk Keyed[K, V], held Input[Entry[K, V]], streamed Input[Entry[K, W]],
	visit func(g *Groups[K, V], streamed Input[Entry[K, Numbered[W]]], emit func(int64, U) bool) bool,
) iter.Seq[U] {
	sk, keyErr := NewKeyed[K, Numbered[W]]()
	results, err := codec.For[Numbered[U]]()
	t.Check(executor.Hopeless(cmp.Or(keyErr, err)))
	numbered := Input[Entry[K, Numbered[W]]]{Fresh: streamed.Fresh, Records: func(yield func(Entry[K, Numbered[W]]) bool) {
		var n int64
		streamed.Records(func(e Entry[K, W]) bool {
			n++
			return yield(Entry[K, Numbered[W]]{e.Key, Numbered[W]{n, e.Value}})
		})
	}}
	byNumber := Order[Numbered[U]]{
		Compare: func(a, b *Numbered[U]) int { return cmp.Compare(a.N, b.N) },
		Prefix:  func(r *Numbered[U]) uint64 { return uint64(r.N) },
	}
	return func(yield func(U) bool) {
		scattered := func(collect func(Numbered[U]) bool) {
			Match(t, hk, held, sk, numbered, func(g *Groups[K, V], in Input[Entry[K, Numbered[W]]]) bool {
				if g.whole {
					return visit(g, in, func(_ int64, result U) bool { return yield(result) })
				}
				return visit(g, in, func(n int64, result U) bool { return collect(Numbered[U]{n, result}) })
			})
		}
		Sort(t, results, byNumber, Input[Numbered[U]]{Records: scattered})(func(r Numbered[U]) bool { return yield(r.Value) })
	}
}
