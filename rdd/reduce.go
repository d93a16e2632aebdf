package rdd

import (
	"iter"
	"math"
	"sort"

	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/rdd/internal/lineage"
)

// Reduce merges all records with f, in order, which must be associative. It may
// change its first argument and return that. With no record, the job fails with
// ErrEmpty.
func Reduce[T any](r RDD[T], f func(T, T) T) Job[T] {
	partials := summaries("Reduce", r.h, f != nil, func(tc *TaskContext, all iter.Seq[T]) (result []T, _ error) {
		copied(tc.step.Task, all)(func(record T) bool {
			if result == nil {
				result = []T{record}
			} else {
				result[0] = f(result[0], record)
			}
			return true
		})
		return result, nil
	})
	return collecting("Reduce", partials, func(partials []T) (total T, _ error) {
		if len(partials) == 0 {
			return total, ErrEmpty
		}
		total = partials[0]
		for _, partial := range partials[1:] {
			total = f(total, partial)
		}
		return total, nil
	})
}

// Fold is Reduce starting from zero, which must change nothing when folded in.
// Each partition gets its own copy of it.
func Fold[T any](r RDD[T], zero T, f func(T, T) T) Job[T] {
	return aggregate("Fold", r.h, zero, f, f, nil)
}

// Aggregate adds the records of each partition to its own copy of zero, and
// merges the results in order on the driver. Both functions may change their
// first argument.
func Aggregate[T, A any](r RDD[T], zero A, add func(A, T) A, merge func(A, A) A) Job[A] {
	return aggregate("Aggregate", r.h, zero, add, merge, nil)
}

// TreeAggregate is Aggregate with a round of merging on the executors, so that
// the driver gets only about the square root of the partitions' results.
func TreeAggregate[T, A any](r RDD[T], zero A, add func(A, T) A, merge func(A, A) A) Job[A] {
	const op = "TreeAggregate"
	return aggregate(op, r.h, zero, add, merge, func(partials handle) handle {
		h := combine(op, partials, shuffle.Aggregator[int, A, A]{Create: identity[A], Add: merge, Merge: merge}, nil)
		d := h.Dataset()
		d.ComputeLayout = func(lineage.Planner) (lineage.Layout, error) {
			return lineage.Layout{Partitions: treeWidth(d.Parents[0].Layout().Partitions), Shuffled: true}, nil
		}
		return h
	})
}

// aggregate has mergeOnExecutors, if set, add a step between the partitions' results and the driver.
//
//go:noinline
func aggregate[T, A any](op string, in handle, zero A, add func(A, T) A, merge func(A, A) A, mergeOnExecutors func(handle) handle) Job[A] {
	newZero, err := copiesOf(zero)
	// The key of a partition's result numbers its run of neighbouring partitions, which keeps the order.
	partials := summaries(op, in, add != nil && merge != nil, func(tc *TaskContext, all iter.Seq[T]) ([]Pair[int, A], error) {
		t, result := tc.step.Task, newZero()
		copied(t, all)(func(record T) bool {
			result = add(result, record)
			return true
		})
		return []Pair[int, A]{{tc.Partition() / treeWidth(tc.step.Dataset.Partitions(t)), result}}, nil
	})
	if partials.Dataset().Check(err); mergeOnExecutors != nil {
		partials = mergeOnExecutors(partials)
	}
	return collecting(op, partials, func(partials []Pair[int, A]) (A, error) {
		sort.SliceStable(partials, func(i, j int) bool { return partials[i].Key < partials[j].Key })
		total := newZero()
		for _, partial := range partials {
			total = merge(total, partial.Value)
		}
		return total, nil
	})
}

func treeWidth(partitions int) int { return max(int(math.Ceil(math.Sqrt(float64(partitions)))), 1) }
