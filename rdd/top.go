package rdd

import (
	"iter"
	"slices"
	"sort"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/rdd/internal/records"
)

// Top returns the n greatest records by compare, greatest first.
func Top[T any](r RDD[T], n int, compare func(a, b T) int) Job[[]T] {
	return least("Top", r.h, n, compare != nil, func(a, b T) int { return compare(b, a) })
}

// TakeOrdered returns the n least records by compare, least first. Equal records
// keep their order.
func TakeOrdered[T any](r RDD[T], n int, compare func(a, b T) int) Job[[]T] {
	return least("TakeOrdered", r.h, n, compare != nil, compare)
}

// TopByKey returns the n greatest values of each key by compare, greatest first.
// Equal values keep their order. Only n values of a key are held at a time.
func TopByKey[K comparable, V any](r RDD[Pair[K, V]], n int, compare func(a, b V) int, opts ...ShuffleOption) RDD[Pair[K, []V]] {
	add := func(best []V, v V) []V {
		if len(best) == n && (n == 0 || compare(v, best[n-1]) <= 0) {
			return best
		}
		at := sort.Search(len(best), func(i int) bool { return compare(v, best[i]) > 0 })
		if len(best) < n {
			best = append(best, v)
		}
		copy(best[at+1:], best[at:])
		best[at] = v
		return best
	}
	merge := func(best, later []V) []V {
		for _, v := range later {
			best = add(best, v)
		}
		return best
	}
	h := combine("TopByKey", r.h, shuffle.Aggregator[K, V, []V]{Create: func(v V) []V { return add(nil, v) }, Add: add, Merge: merge, Copy: shuffle.Copier[V]()}, opts)
	h.Dataset().RequireFunction(compare != nil)
	h.Dataset().Require(n >= 0, "cannot take %d values", n)
	return RDD[Pair[K, []V]]{h: h}
}

//go:noinline
func least[T any](op string, in handle, n int, hasFunction bool, compare func(a, b T) int) Job[[]T] {
	trim := func(all []T) []T {
		slices.SortStableFunc(all, compare)
		return all[:min(n, len(all))]
	}
	candidates := summaries(op, in, hasFunction, func(tc *TaskContext, all iter.Seq[T]) (best []T, _ error) {
		t := tc.step.Task
		c := tc.step.Dataset.Type.CodecIn(t)
		var arena codec.Arena
		// Once best has been trimmed, a record must beat its last record.
		isTrimmed := false
		all(func(record T) bool {
			if n == 0 || isTrimmed && compare(record, best[n-1]) >= 0 {
				return true
			}
			best = append(best, record)
			if c.Clone(&arena, records.PointerTo(&best[len(best)-1])); len(best)/2 > n {
				best, isTrimmed = trim(best), true
			}
			return true
		})
		t.Check(executor.Hopeless(arena.Err))
		return trim(best), nil
	})
	candidates.Dataset().Require(n >= 0, "cannot take %d records", n)
	return collecting(op, candidates, func(all []T) ([]T, error) { return trim(all), nil })
}
