package shuffle

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/prefetch"
)

// rankOf gives the order in which keys come out of a table. Spills divide keys by
// its leading bits, so the order is the same whether or not they happen.
//
// It depends on all bits of the hash: the high ones are the same throughout a
// partition, and the low ones must stay varied for the table that reads a part.
func rankOf(hash uint64) uint64 { return hash * 0x9e3779b97f4a7c15 }

// inRankOrder yields the index and the rank of each entry.
func inRankOrder[K, V any](entries []Entry[K, V], hash func(*K) uint64) iter.Seq2[int, uint64] {
	const leading = math.MaxUint64 &^ (1<<40 - 1) // three radix passes leave few ties
	return func(yield func(int, uint64) bool) {
		keys := make([]sortKey, len(entries))
		for i := range keys {
			keys[i] = sortKey{rankOf(hash(&entries[i].Key)), i}
		}
		keys = sortByPrefix(keys, leading)
		for tied := range runsOf(keys, leading) {
			if len(tied) > 1 {
				slices.SortStableFunc(tied, func(a, b sortKey) int { return cmp.Compare(a.prefix, b.prefix) })
			}
		}
		var wanted [batchSize]uintptr
		for some := range slices.Chunk(keys, batchSize) {
			for i, key := range some {
				wanted[i] = addressOf(entries, key.index)
			}
			prefetch.All(wanted[:len(some)])
			for _, key := range some {
				if !yield(key.index, key.prefix) {
					return
				}
			}
		}
	}
}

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
