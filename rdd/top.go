package rdd

import (
	"iter"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
)

// Top returns the n greatest records by compare, greatest first.
func Top[T any](r RDD[T], n int, compare func(a, b T) int) Job[[]T] {
	return least("Top", r, n, compare != nil, func(a, b T) int { return compare(b, a) })
}

// TakeOrdered returns the n least records by compare, least first. Equal ones
// keep their order.
func TakeOrdered[T any](r RDD[T], n int, compare func(a, b T) int) Job[[]T] {
	return least("TakeOrdered", r, n, compare != nil, compare)
}

func least[T any](op string, r RDD[T], n int, valid bool, compare func(a, b T) int) Job[[]T] {
	trim := func(records []T) []T {
		slices.SortStableFunc(records, compare)
		return records[:min(n, len(records))]
	}
	job := summarize(op, r, valid, func(tc *TaskContext, records iter.Seq[T]) (best []T, _ error) {
		t := tc.task
		c, err := codec.For[T]()
		t.Check(err)
		var arena codec.Arena
		// Once best has been trimmed, its n-th record is the one to beat.
		trimmed := false
		for record := range records {
			if n == 0 || trimmed && compare(record, best[n-1]) >= 0 {
				continue
			}
			best = append(best, record)
			if c.Clone(&arena, &best[len(best)-1]); len(best)/2 > n {
				best, trimmed = trim(best), true
			}
		}
		t.Check(executor.Hopeless(arena.Err))
		return trim(best), nil
	}, func(all []T) ([]T, error) { return trim(all), nil })
	job.require(n >= 0, "cannot take %d records", n)
	return job
}
