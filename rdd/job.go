package rdd

import (
	"context"
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/results"
	"github.com/vonk/vonk/rdd/internal/steps"
)

// Job is an action that has been built and not yet run. An action that takes a
// function is built inside a definition, like a transformation, so that
// executors have the function too.
type Job[R any] struct {
	job results.Job
	// finish makes the result of the collected records, on the driver.
	finish func(*records.Slice) (R, error)
}

// Run runs the job. It can be run again, and concurrently.
//
//go:noinline
func (j Job[R]) Run(ctx context.Context) (result R, err error) {
	err = j.job.Run(ctx, func(collected *records.Slice) error {
		finished, err := j.finish(collected)
		if err == nil {
			result = finished
		}
		return err
	})
	return result, err
}

func (j *Job[R]) input() *handle { return &j.job.On }

// collecting returns a job that collects a dataset of P, and makes its result of those records on the driver.
//
//go:noinline
func collecting[P, R any](op string, in handle, finish func([]P) (R, error)) Job[R] {
	return Job[R]{results.Job{Op: op, On: in}, func(collected *records.Slice) (R, error) { return finish(records.Values[P](collected)) }}
}

// summaries is the step behind the jobs that reduce records: each partition gives a few values.
//
//go:noinline
func summaries[T, P any](op string, in handle, hasFunction bool, summarize func(*TaskContext, iter.Seq[T]) ([]P, error)) handle {
	return deriveWithContext(op, in, records.TypeOf[P](), hasFunction, func(tc *TaskContext, out records.Consumer) error {
		values, err := summarize(tc, input[T](tc, 0))
		if err == nil {
			tc.step.EmitAll(records.View(values), out)
		}
		return err
	})
}

func succeed[T any](v T) (T, error) { return v, nil }

// RunJob calls f on the chosen partitions, and returns its results in that order.
func RunJob[T, R any](r RDD[T], partitions []int, f func(tc *TaskContext, records iter.Seq[T]) (R, error)) Job[[]R] {
	j := collecting("RunJob", summaries("RunJob", r.h, f != nil, func(tc *TaskContext, all iter.Seq[T]) ([]R, error) {
		result, err := f(tc, all)
		return []R{result}, err
	}), succeed[[]R])
	chosen := append([]int{}, partitions...)
	j.job.Partitions = func() []int { return chosen }
	return j
}

// Foreach calls f with each record, for its effects. A task that fails is run
// again, so f may see a record more than once. It is never speculated.
func Foreach[T any](r RDD[T], f func(*TaskContext, T) error) Job[struct{}] {
	return forEffects("Foreach", tryEach("Foreach", r.h, f != nil, func(tc *TaskContext, record T, _ func(nothing) bool) error { return f(tc, record) }))
}

// ForeachPartition is Foreach with one call for each partition.
func ForeachPartition[T any](r RDD[T], f func(*TaskContext, iter.Seq[T]) error) Job[struct{}] {
	return forEffects("ForeachPartition", mapPartitions("ForeachPartition", r.h, f != nil, func(tc *TaskContext, all iter.Seq[T], _ func(nothing) bool) error {
		return f(tc, all)
	}))
}

func forEffects(op string, in handle) Job[struct{}] {
	return Job[struct{}]{results.Job{Op: op, On: in, HasEffects: true}, func(*records.Slice) (struct{}, error) { return struct{}{}, nil }}
}

// Lookup returns the values of one key. If r is partitioned by hash, Lookup reads only
// the partition that has the key.
func Lookup[K comparable, V any](r RDD[Pair[K, V]], key K) Job[[]V] {
	values := steps.Narrow("Lookup", r.h, records.TypeOf[V](), true, func(_ *executor.Task, out records.Consumer) records.Consumer {
		yield := records.Typed[V](out)
		return records.ByValue(func(p Pair[K, V]) bool { return p.Key != key || yield(p.Value) })
	})
	hash, err := codec.HashFor[K]()
	values.Dataset().Check(err)
	j := collecting("Lookup", values, succeed[[]V])
	j.job.Partitions = func() []int {
		if layout := r.h.Dataset().Layout(); layout.Partitioner == lineage.ByHash {
			return []int{shuffle.PartitionOf(hash(&key), layout.Partitions)}
		}
		return nil
	}
	return j
}

// CountByKey returns how many records each key has.
func CountByKey[K comparable, V any](r RDD[Pair[K, V]]) Job[map[K]int64] {
	return countByKey[K, V]("CountByKey", r.h)
}

// CountByValue returns how often each record occurs.
func CountByValue[T comparable](r RDD[T]) Job[map[T]int64] {
	return countByKey[T, nothing]("CountByValue", asKeys[T]("CountByValue", r.h))
}

func countByKey[K comparable, V any](op string, in handle) Job[map[K]int64] {
	counts := combine(op, in, shuffle.Aggregator[K, V, int64]{
		Create: func(V) int64 { return 1 },
		Add:    func(n int64, _ V) int64 { return n + 1 },
		Merge:  func(a, b int64) int64 { return a + b },
	}, nil)
	return collecting(op, counts, func(pairs []Pair[K, int64]) (map[K]int64, error) {
		byKey := make(map[K]int64, len(pairs))
		for _, p := range pairs {
			byKey[p.Key] = p.Value
		}
		return byKey, nil
	})
}
