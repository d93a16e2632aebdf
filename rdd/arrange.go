package rdd

import (
	"errors"
	"iter"
	"slices"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/steps"
)

// Union returns the partitions of r, followed by those of the others. If all are
// divided by the same partitioner, it joins them partition by partition and keeps that.
//
//go:noinline
func (r RDD[T]) Union(others ...RDD[T]) RDD[T] {
	// An RDD has the same layout in memory as its handle.
	return RDD[T]{h: steps.Union(r.h, *(*[]handle)(unsafe.Pointer(&others)))}
}

// Coalesce joins neighbouring partitions until there are at most n, without a
// shuffle. The steps before it then run in that few tasks.
//
//go:noinline
func (r RDD[T]) Coalesce(n int) RDD[T] { return RDD[T]{h: steps.Coalesce(r.h, n)} }

// Repartition deals the records out evenly over n partitions, through a shuffle.
//
//go:noinline
func (r RDD[T]) Repartition(n int) RDD[T] { return RDD[T]{h: steps.Repartition(r.h, n)} }

var errUnequalZip = executor.Hopeless(errors.New("the inputs have different numbers of records in this partition"))

// Zip pairs the records of a and b by position. They must have equally many
// partitions, and equally many records in each.
func Zip[T, U any](a RDD[T], b RDD[U]) RDD[Pair[T, U]] {
	return RDD[Pair[T, U]]{h: computeWithContext(steps.Zip("Zip", records.TypeOf[Pair[T, U]](), a.h, b.h), func(tc *TaskContext, out records.Consumer) error {
		emit := emitter[Pair[T, U]](tc, out)
		next, stop := iter.Pull(input[U](tc, 1))
		defer stop()
		for left := range input[T](tc, 0) {
			right, ok := next()
			if !ok {
				return errUnequalZip
			}
			if !emit(KV(left, right)) {
				return nil
			}
		}
		if _, more := next(); more {
			return errUnequalZip
		}
		return nil
	})}
}

// ZipPartitions is MapPartitions for two inputs, which must have the same number of
// partitions. It calls f with partition i of a and partition i of b, for each i.
// With adaptive.enabled, put PartitionBy between a join and ZipPartitions.
func ZipPartitions[T, U, V any](a RDD[T], b RDD[U], f func(tc *TaskContext, as iter.Seq[T], bs iter.Seq[U], emit func(V) bool) error) RDD[V] {
	h := steps.Zip("ZipPartitions", records.TypeOf[V](), a.h, b.h)
	h.Dataset().RequireFunction(f != nil)
	return RDD[V]{h: computeWithContext(h, func(tc *TaskContext, out records.Consumer) error {
		return f(tc, input[T](tc, 0), input[U](tc, 1), emitter[V](tc, out))
	})}
}

// ZipWithIndex pairs each record with its position, from 0. The first action runs
// a job that counts the partitions.
func ZipWithIndex[T any](r RDD[T]) RDD[Pair[T, int64]] {
	return RDD[Pair[T, int64]]{h: steps.ZipWithIndex(r.h, records.TypeOf[Pair[T, int64]](), func(indexes *steps.Indexes, out records.Consumer) records.Consumer {
		yield := records.Typed[Pair[T, int64]](out)
		return records.ByValue(func(record T) bool {
			if indexes.Next++; indexes.Next > indexes.End {
				return false
			}
			indexes.Stopped = !yield(KV(record, indexes.Next-1))
			return !indexes.Stopped
		})
	})}
}

// maxRemembered is how many records of its right side Cartesian holds on to. A
// longer partition is computed again for each record on the left.
const maxRemembered = 1 << 12

// Cartesian pairs every record of a with every record of b. Cache b if it is
// costly to compute.
func Cartesian[T, U any](a RDD[T], b RDD[U]) RDD[Pair[T, U]] {
	return RDD[Pair[T, U]]{h: computeWithContext(steps.Cartesian(records.TypeOf[Pair[T, U]](), a.h, b.h), func(tc *TaskContext, out records.Consumer) error {
		t, parents, emit := tc.step.Task, tc.step.Dataset.Parents, emitter[Pair[T, U]](tc, out)
		width, copyLeft, copyRight := parents[1].Partitions(t), copier[T](t), copier[U](t)
		rights, isFirstPass := lineage.Seq[U](parents[1], t, tc.Partition()%width), true
		for left := range lineage.Seq[T](parents[0], t, tc.Partition()/width) {
			var remembered []U
			for right := range rights {
				if isFirstPass && len(remembered) <= maxRemembered {
					remembered = append(remembered, copyWith(copyRight, right))
				}
				if !emit(KV(copyWith(copyLeft, left), copyWith(copyRight, right))) {
					return nil
				}
			}
			if isFirstPass && len(remembered) <= maxRemembered {
				rights = slices.Values(remembered)
			}
			isFirstPass = false
		}
		return nil
	})}
}
