package rdd

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
)

// Job is an action that has been built and not yet run. An action that takes a
// function is built inside a definition, like a transformation, so that
// executors have the function too.
type Job[R any] struct {
	op  string
	on  input
	run func(*action) (R, error)
}

// Run runs the job. It can be run again, and concurrently.
func (j Job[R]) Run(ctx context.Context) (none R, _ error) {
	if j.on == nil {
		return none, errors.New("the Job is a zero value")
	}
	return act(ctx, j.op, j.on, j.run)
}

func (j *Job[R]) failWith(err error) { *j = Job[R]{on: failed[R](err)} }

func (j Job[R]) require(ok bool, format string, args ...any) {
	d, _ := j.on.parts()
	d.require(ok, format, args...)
}

// collecting is a job that collects some partitions of r, or all if pick is nil,
// and makes its result of their records on the driver.
func collecting[P, R any](op string, r RDD[P], pick func() []int, finish func([]P) (R, error)) Job[R] {
	return Job[R]{op, r, func(a *action) (none R, _ error) {
		if err := a.fix(&r.node.dataset); err != nil {
			return none, err
		}
		return onDriverSafely(a, func() (R, error) {
			var partitions []int
			if pick != nil {
				partitions = pick()
			}
			records, err := gather(a, r, partitions, -1)
			if err != nil {
				return none, err
			}
			return finish(records)
		})
	}}
}

// summarize is the step behind the jobs that boil records down: each partition
// gives a few values, and the driver finishes from all of them, in order.
func summarize[T, P, R any](op string, r RDD[T], valid bool, each func(*TaskContext, iter.Seq[T]) ([]P, error), finish func([]P) (R, error)) Job[R] {
	return collecting(op, summaries(op, r, valid, each), nil, finish)
}

func summaries[T, P any](op string, r RDD[T], valid bool, each func(*TaskContext, iter.Seq[T]) ([]P, error)) RDD[P] {
	return mapPartitions(op, r, valid, func(tc *TaskContext, records iter.Seq[T], emit func(P) bool) error {
		values, err := each(tc, records)
		if err == nil {
			yieldAll(values, emit)
		}
		return err
	})
}

func succeed[T any](v T) (T, error) { return v, nil }

// RunJob calls f on the chosen partitions, and returns its results in that order.
func RunJob[T, R any](r RDD[T], partitions []int, f func(tc *TaskContext, records iter.Seq[T]) (R, error)) Job[[]R] {
	chosen := append([]int{}, partitions...)
	return collecting("RunJob", summaries("RunJob", r, f != nil, func(tc *TaskContext, records iter.Seq[T]) ([]R, error) {
		result, err := f(tc, records)
		return []R{result}, err
	}), func() []int { return chosen }, succeed)
}

// Foreach calls f with each record, for its effects. A task that fails is run
// again, so f may see a record more than once. It is never speculated.
func Foreach[T any](r RDD[T], f func(*TaskContext, T) error) Job[struct{}] {
	return forEffect("Foreach", tryEach("Foreach", r, f != nil, func(tc *TaskContext, record T, _ func(nothing) bool) error { return f(tc, record) }))
}

// ForeachPartition is Foreach with one call for each partition.
func ForeachPartition[T any](r RDD[T], f func(*TaskContext, iter.Seq[T]) error) Job[struct{}] {
	return forEffect("ForeachPartition", mapPartitions("ForeachPartition", r, f != nil, func(tc *TaskContext, records iter.Seq[T], _ func(nothing) bool) error {
		return f(tc, records)
	}))
}

func forEffect(op string, r RDD[nothing]) Job[struct{}] {
	return Job[struct{}]{op, r, func(a *action) (_ struct{}, err error) {
		if err = a.fix(&r.node.dataset); err == nil {
			a.hasEffects = true
			_, err = gather(a, r, nil, -1)
		}
		return struct{}{}, err
	}}
}

// Lookup returns the values of one key. If r is partitioned by hash, it reads only
// the partition that has them.
func Lookup[K comparable, V any](r RDD[Pair[K, V]], key K) Job[[]V] {
	values := stream("Lookup", r, true, func(_ *executor.Task, yield func(V) bool) func(Pair[K, V]) bool {
		return func(p Pair[K, V]) bool { return p.Key != key || yield(p.Value) }
	})
	hash, err := codec.HashFor[K]()
	values.node.check(err)
	return collecting("Lookup", values, func() []int {
		if l := r.node.layout(); l.partitioner == byHash {
			return []int{shuffle.PartitionOf(hash(&key), l.partitions)}
		}
		return nil
	}, succeed)
}

// CountByKey returns how many records each key has.
func CountByKey[K comparable, V any](r RDD[Pair[K, V]]) Job[map[K]int64] {
	return countByKey("CountByKey", r)
}

// CountByValue returns how often each record occurs.
func CountByValue[T comparable](r RDD[T]) Job[map[T]int64] {
	return countByKey("CountByValue", asKeys("CountByValue", r))
}

func countByKey[K comparable, V any](op string, r RDD[Pair[K, V]]) Job[map[K]int64] {
	counts := combine(op, r, shuffle.Aggregator[K, V, int64]{
		Create: func(V) int64 { return 1 },
		Add:    func(n int64, _ V) int64 { return n + 1 },
		Merge:  func(a, b int64) int64 { return a + b },
	}, nil)
	return collecting(op, counts, nil, func(pairs []Pair[K, int64]) (map[K]int64, error) {
		byKey := make(map[K]int64, len(pairs))
		for _, p := range pairs {
			byKey[p.Key] = p.Value
		}
		return byKey, nil
	})
}

// onDriverSafely fails the action, and not the program, if a user's function panics.
func onDriverSafely[R any](a *action, f func() (R, error)) (_ R, err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("%s: panic on the driver: %v\n%s", a.name, panicked, callsite.Stack())
		}
	}()
	return f()
}
