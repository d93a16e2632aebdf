package rdd

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/vonk/vonk/executor"
)

// Union returns the partitions of r, followed by those of the others. If all are
// divided by the same partitioner, it joins them partition by partition and keeps that.
func (r RDD[T]) Union(others ...RDD[T]) RDD[T] {
	all, inputs := append([]RDD[T]{r}, others...), []input{}
	for _, each := range all {
		inputs = append(inputs, each)
	}
	out := derive[T]("Union", inputs...)
	n := out.node
	n.lay = func(*action) (layout, error) {
		starts, first := []int{0}, n.parents[0].layout()
		aligned := first.partitioner != ""
		for i, parent := range n.parents {
			starts = append(starts, starts[i]+parent.layout().partitions)
			aligned = aligned && parent.layout().sameAs(first)
		}
		if aligned {
			return layout{partitions: first.partitions, partitioner: first.partitioner}, nil
		}
		return layout{partitions: starts[len(all)], needs: func(parent, partition int) (from, to int) {
			if partition < starts[parent] || partition >= starts[parent+1] {
				return 0, 0
			}
			return partition - starts[parent], partition - starts[parent] + 1
		}}, nil
	}
	n.compute = func(t *executor.Task, partition int) iter.Seq[T] {
		if first := r.node.partitions(t); n.partitions(t) == first && all[len(all)-1].node.partitions(t) == first {
			return chain(len(all), func(i int) iter.Seq[T] { return all[i].node.iterate(t, partition) })
		}
		i := 0
		for ; partition >= all[i].node.partitions(t); i++ {
			partition -= all[i].node.partitions(t)
		}
		return all[i].node.iterate(t, partition)
	}
	return out
}

// chain returns the records of n parts, one after another.
func chain[T any](n int, part func(i int) iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		for i, more := 0, true; more && i < n; i++ {
			part(i)(func(record T) bool {
				more = yield(record)
				return more
			})
		}
	}
}

// Coalesce joins neighbouring partitions until there are at most n, without a
// shuffle. The steps before it then run in that few tasks.
func (r RDD[T]) Coalesce(n int) RDD[T] {
	out, parent := derive[T]("Coalesce", r), r.node
	d := out.node
	d.checkCount(n, 1)
	needs := func(before, after, partition int) (from, to int) {
		return int(cut(uint64(before), partition, after)), int(cut(uint64(before), partition+1, after))
	}
	d.lay = func(*action) (layout, error) {
		before := parent.layout().partitions
		return layout{partitions: min(n, before), needs: func(_, partition int) (int, int) { return needs(before, min(n, before), partition) }}, nil
	}
	d.compute = func(t *executor.Task, partition int) iter.Seq[T] {
		from, to := needs(parent.partitions(t), d.partitions(t), partition)
		return chain(to-from, func(i int) iter.Seq[T] { return parent.iterate(t, from+i) })
	}
	return out
}

// Repartition deals the records out evenly over n partitions, through a shuffle.
func (r RDD[T]) Repartition(n int) RDD[T] {
	out := exchange("Repartition", r, func(t *executor.Task, partitions int) func(*T) int {
		// Tasks start at different places, and a retry at the same one.
		next := randomFor(0, t.Partition).IntN(partitions)
		return func(*T) int {
			if next++; next == partitions {
				next = 0
			}
			return next
		}
	})
	out.node.checkCount(n, 1)
	out.node.lay = func(*action) (layout, error) { return layout{partitions: n, shuffled: true}, nil }
	return out
}

// Zip pairs the records of a and b by position. They must have equally many
// partitions, and equally many records in each.
func Zip[T, U any](a RDD[T], b RDD[U]) RDD[Pair[T, U]] {
	out := derive[Pair[T, U]]("Zip", a, b)
	n := out.node
	n.lay = func(*action) (layout, error) {
		left, right := a.node.layout().partitions, b.node.layout().partitions
		if left != right {
			return layout{}, fmt.Errorf("%s: the inputs have %d and %d partitions", n.name(), left, right)
		}
		return layout{partitions: left}, nil
	}
	unequal := executor.Hopeless(errors.New("the inputs have different numbers of records in this partition"))
	n.compute = withContext(&n.dataset, func(tc *TaskContext, emit func(Pair[T, U]) bool) error {
		next, stop := iter.Pull(b.node.iterate(tc.task, tc.partition))
		defer stop()
		for left := range a.node.iterate(tc.task, tc.partition) {
			right, ok := next()
			if !ok {
				return unequal
			}
			if !emit(KV(left, right)) {
				return nil
			}
		}
		if _, more := next(); more {
			return unequal
		}
		return nil
	})
	return out
}

// ZipWithIndex pairs each record with its position, from 0. The first action runs
// a job that counts the partitions.
func ZipWithIndex[T any](r RDD[T]) RDD[Pair[T, int64]] {
	out, parent := derive[Pair[T, int64]]("ZipWithIndex", r), r.node
	n := out.node
	n.lay = func(a *action) (layout, error) {
		partitions := parent.layout().partitions
		counts, err := countEach(a, &parent.dataset, span(0, max(partitions-1, 0)))
		if err != nil {
			return layout{}, err
		}
		starts := []int64{0}
		for i, count := range counts {
			starts = append(starts, starts[i]+count)
		}
		starts = append(starts, math.MaxInt64) // the last partition is not counted
		return layout{partitions: partitions}, ship(&n.dataset, partitions, func(i int) []int64 { return starts[i : i+2] })
	}
	n.compute = func(t *executor.Task, partition int) iter.Seq[Pair[T, int64]] {
		return func(yield func(Pair[T, int64]) bool) {
			bounds := shippedList[int64](t, &n.dataset, partition)
			index, end, wanted := bounds[0], bounds[1], true
			parent.iterate(t, partition)(func(record T) bool {
				if index++; index > end {
					return false
				}
				wanted = yield(KV(record, index-1))
				return wanted
			})
			if wanted && index != end && end != math.MaxInt64 {
				t.CheckFailed()
				t.Check(executor.Hopeless(fmt.Errorf("%s: %w, so the indexes would not be consecutive: %s", n.name(), errChanged, makeRepeatable)))
			}
		}
	}
	return out
}

// maxRemembered is how many records of its right side Cartesian holds on to. A
// longer partition is computed again for each record on the left.
const maxRemembered = 1 << 12

// Cartesian pairs every record of a with every record of b. Cache b if it is
// costly to compute.
func Cartesian[T, U any](a RDD[T], b RDD[U]) RDD[Pair[T, U]] {
	out := derive[Pair[T, U]]("Cartesian", a, b)
	n := out.node
	n.lay = func(*action) (layout, error) {
		width := b.node.layout().partitions
		return layout{partitions: a.node.layout().partitions * width, needs: func(parent, partition int) (from, to int) {
			from = [2]int{partition / width, partition % width}[parent]
			return from, from + 1
		}}, nil
	}
	n.compute = withContext(&n.dataset, func(tc *TaskContext, emit func(Pair[T, U]) bool) error {
		t := tc.task
		width, copyLeft, copyRight := b.node.partitions(t), copier[T](t), copier[U](t)
		rights, known := b.node.iterate(t, tc.partition%width), false
		for left := range a.node.iterate(t, tc.partition/width) {
			var seen []U
			for right := range rights {
				if !known && len(seen) <= maxRemembered {
					seen = append(seen, copyRight(right))
				}
				if !emit(KV(copyLeft(left), copyRight(right))) {
					return nil
				}
			}
			if !known && len(seen) <= maxRemembered {
				rights = slices.Values(seen)
			}
			known = true
		}
		return nil
	})
	return out
}
