package rdd

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
)

// Reduce merges all records with f, in order, which must be associative. It may
// change its first argument and return that. With no record, the job fails with
// ErrEmpty.
func Reduce[T any](r RDD[T], f func(T, T) T) Job[T] {
	reduce := func(records iter.Seq[T]) (result []T) {
		for record := range records {
			if result == nil {
				result = []T{record}
			} else {
				result[0] = f(result[0], record)
			}
		}
		return result
	}
	return summarize("Reduce", r, f != nil, func(tc *TaskContext, records iter.Seq[T]) ([]T, error) {
		return reduce(copied(tc.task, records)), nil
	}, func(partials []T) (none T, _ error) {
		if len(partials) == 0 {
			return none, ErrEmpty
		}
		return reduce(slices.Values(partials))[0], nil
	})
}

// copier returns a function that makes a record safe to keep or change, even if it
// comes from the cache or a broadcast.
func copier[T any](t *executor.Task) func(T) T {
	clone := shuffle.Copier[T]()
	if clone == nil {
		return identity[T]
	}
	arena, slot := new(codec.Arena), new(T)
	return func(record T) T {
		*slot = record
		clone(arena, slot)
		t.Check(executor.Hopeless(arena.Err))
		return *slot
	}
}

func copied[T any](t *executor.Task, records iter.Seq[T]) iter.Seq[T] {
	if shuffle.Copier[T]() == nil {
		return records
	}
	own := copier[T](t)
	return func(yield func(T) bool) { records(func(record T) bool { return yield(own(record)) }) }
}

// Fold is Reduce starting from zero, which must change nothing when folded in.
// Each partition gets its own copy of it.
func Fold[T any](r RDD[T], zero T, f func(T, T) T) Job[T] {
	return aggregate("Fold", r, zero, f, f, false)
}

// Aggregate adds the records of each partition to its own copy of zero, and
// merges the results in order on the driver. Both functions may change their
// first argument.
func Aggregate[T, A any](r RDD[T], zero A, add func(A, T) A, merge func(A, A) A) Job[A] {
	return aggregate("Aggregate", r, zero, add, merge, false)
}

// TreeAggregate is Aggregate with a round of merging on the executors, so that
// the driver gets only about the square root of the partitions' results.
func TreeAggregate[T, A any](r RDD[T], zero A, add func(A, T) A, merge func(A, A) A) Job[A] {
	return aggregate("TreeAggregate", r, zero, add, merge, true)
}

func aggregate[T, A any](op string, r RDD[T], zero A, add func(A, T) A, merge func(A, A) A, tree bool) Job[A] {
	newZero, err := copiesOf(zero)
	// A result's key is its run of neighbouring partitions, which keeps the order.
	partials := summaries(op, r, add != nil && merge != nil, func(tc *TaskContext, records iter.Seq[T]) ([]Pair[int, A], error) {
		result := newZero()
		copied(tc.task, records)(func(record T) bool {
			result = add(result, record)
			return true
		})
		return []Pair[int, A]{{tc.partition / branching(tc.dataset.partitions(tc.task)), result}}, nil
	})
	partials.node.check(err)
	if tree {
		partials = combine(op, partials, shuffle.Aggregator[int, A, A]{Create: identity[A], Add: merge, Merge: merge}, nil)
		n := partials.node
		n.lay = func(*action) (layout, error) {
			return layout{partitions: branching(n.parents[0].layout().partitions), shuffled: true}, nil
		}
	}
	return collecting(op, partials, nil, func(results []Pair[int, A]) (A, error) {
		slices.SortStableFunc(results, func(a, b Pair[int, A]) int { return cmp.Compare(a.Key, b.Key) })
		total := newZero()
		for _, result := range results {
			total = merge(total, result.Value)
		}
		return total, nil
	})
}

func branching(partitions int) int { return max(int(math.Ceil(math.Sqrt(float64(partitions)))), 1) }
