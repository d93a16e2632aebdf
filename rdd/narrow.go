package rdd

import (
	"iter"
	"slices"

	"github.com/vonk/vonk/executor"
)

const nilFunction = "the function is nil"

// stream adds a step that handles one record at a time. Given what comes after
// the step, wrap returns the consumer of its input. The steps of a stage thus
// fuse into one chain of direct calls.
func stream[T, U any](op string, r RDD[T], valid bool, wrap func(t *executor.Task, yield func(U) bool) func(T) bool) RDD[U] {
	out, parent := derive[U](op, r), r.node
	out.node.require(valid, nilFunction)
	out.node.compute = func(t *executor.Task, partition int) iter.Seq[U] {
		return func(yield func(U) bool) { parent.iterate(t, partition)(wrap(t, yield)) }
	}
	return out
}

// Map applies f to each record.
func Map[T, U any](r RDD[T], f func(T) U) RDD[U] { return mapAs("Map", r, f) }

func mapAs[T, U any](op string, r RDD[T], f func(T) U) RDD[U] {
	return stream(op, r, f != nil, func(_ *executor.Task, yield func(U) bool) func(T) bool {
		return func(record T) bool { return yield(f(record)) }
	})
}

// FlatMap replaces each record by those that f returns.
func FlatMap[T, U any](r RDD[T], f func(T) []U) RDD[U] {
	return stream("FlatMap", r, f != nil, func(_ *executor.Task, yield func(U) bool) func(T) bool {
		return func(record T) bool { return yieldAll(f(record), yield) }
	})
}

func yieldAll[T any](records []T, yield func(T) bool) bool {
	for _, record := range records {
		if !yield(record) {
			return false
		}
	}
	return true
}

// FlatMapSeq is FlatMap for a function that returns an iterator, such as
// strings.FieldsSeq, and so needs no slice.
func FlatMapSeq[T, U any](r RDD[T], f func(T) iter.Seq[U]) RDD[U] {
	return stream("FlatMapSeq", r, f != nil, func(t *executor.Task, yield func(U) bool) func(T) bool {
		// This is not written for each record: another task's may share its cache line.
		more := true
		pass := func(record U) bool {
			if t.Poll(); more && !yield(record) { // an iterator may never end
				more = false
			}
			return more
		}
		return func(record T) bool {
			if records := f(record); records != nil {
				records(pass)
			}
			return more
		}
	})
}

// Filter keeps the records for which keep returns true.
func (r RDD[T]) Filter(keep func(T) bool) RDD[T] {
	return stream("Filter", r, keep != nil, func(_ *executor.Task, yield func(T) bool) func(T) bool {
		return func(record T) bool { return !keep(record) || yield(record) }
	}).keepingKeys()
}

func (r RDD[T]) keepingKeys() RDD[T] {
	r.node.keepsKeys = true
	return r
}

// MapPartitions calls f once for each partition, with its records. It should stop
// when emit returns false, and must use records and emit on its own goroutine
// only. It must not change or reuse what it has emitted. An error fails the task,
// which may then be retried.
func MapPartitions[T, U any](r RDD[T], f func(tc *TaskContext, records iter.Seq[T], emit func(U) bool) error) RDD[U] {
	return mapPartitions("MapPartitions", r, f != nil, f)
}

func mapPartitions[T, U any](op string, r RDD[T], valid bool, f func(*TaskContext, iter.Seq[T], func(U) bool) error) RDD[U] {
	out, parent := derive[U](op, r), r.node
	out.node.require(valid, nilFunction)
	out.node.compute = withContext(&out.node.dataset, func(tc *TaskContext, emit func(U) bool) error {
		return f(tc, parent.iterate(tc.task, tc.partition), emit)
	})
	return out
}

// tryEach is the step behind the functions of one record that can fail.
func tryEach[T, U any](op string, r RDD[T], valid bool, f func(*TaskContext, T, func(U) bool) error) RDD[U] {
	return mapPartitions(op, r, valid, func(tc *TaskContext, records iter.Seq[T], emit func(U) bool) (err error) {
		records(func(record T) bool {
			err = f(tc, record, emit)
			return err == nil && !tc.stopped
		})
		return err
	})
}

// TryMap is Map for a function that needs the task's context or can fail.
func TryMap[T, U any](r RDD[T], f func(*TaskContext, T) (U, error)) RDD[U] {
	return tryEach("TryMap", r, f != nil, func(tc *TaskContext, record T, emit func(U) bool) error {
		mapped, err := f(tc, record)
		if err == nil {
			emit(mapped)
		}
		return err
	})
}

// TryFlatMap is FlatMap for a function that needs the task's context or can fail.
func TryFlatMap[T, U any](r RDD[T], f func(*TaskContext, T) ([]U, error)) RDD[U] {
	return tryEach("TryFlatMap", r, f != nil, func(tc *TaskContext, record T, emit func(U) bool) error {
		mapped, err := f(tc, record)
		if err == nil {
			yieldAll(mapped, emit)
		}
		return err
	})
}

// TryFilter is Filter for a function that needs the task's context or can fail.
func (r RDD[T]) TryFilter(keep func(*TaskContext, T) (bool, error)) RDD[T] {
	return tryEach("TryFilter", r, keep != nil, func(tc *TaskContext, record T, emit func(T) bool) error {
		kept, err := keep(tc, record)
		if kept && err == nil {
			emit(record)
		}
		return err
	}).keepingKeys()
}

// KeyBy pairs each record with the key that f gives it.
func KeyBy[K, V any](r RDD[V], f func(V) K) RDD[Pair[K, V]] {
	out := mapAs("KeyBy", r, func(v V) Pair[K, V] { return KV(f(v), v) })
	out.node.require(f != nil, nilFunction)
	return out
}

// Keys returns the key of each pair.
func Keys[K, V any](r RDD[Pair[K, V]]) RDD[K] { return keysAs("Keys", r) }

func keysAs[K, V any](op string, r RDD[Pair[K, V]]) RDD[K] {
	return mapAs(op, r, func(p Pair[K, V]) K { return p.Key })
}

// Values returns the value of each pair.
func Values[K, V any](r RDD[Pair[K, V]]) RDD[V] {
	return mapAs("Values", r, func(p Pair[K, V]) V { return p.Value })
}

// MapValues applies f to each value. Unlike Map, it keeps the partitioner.
func MapValues[K, V, W any](r RDD[Pair[K, V]], f func(V) W) RDD[Pair[K, W]] {
	return stream("MapValues", r, f != nil, func(_ *executor.Task, yield func(Pair[K, W]) bool) func(Pair[K, V]) bool {
		return func(p Pair[K, V]) bool { return yield(Pair[K, W]{p.Key, f(p.Value)}) }
	}).keepingKeys()
}

// FlatMapValues pairs each key with the values that f returns. It keeps the partitioner.
func FlatMapValues[K, V, W any](r RDD[Pair[K, V]], f func(V) []W) RDD[Pair[K, W]] {
	return stream("FlatMapValues", r, f != nil, func(_ *executor.Task, yield func(Pair[K, W]) bool) func(Pair[K, V]) bool {
		return func(p Pair[K, V]) bool {
			for _, value := range f(p.Value) {
				if !yield(Pair[K, W]{p.Key, value}) {
					return false
				}
			}
			return true
		}
	}).keepingKeys()
}

// Glom turns each partition into one slice, which must fit in memory.
func Glom[T any](r RDD[T]) RDD[[]T] {
	return mapPartitions("Glom", r, true, func(tc *TaskContext, records iter.Seq[T], emit func([]T) bool) error {
		emit(slices.AppendSeq([]T{}, copied(tc.task, records)))
		return nil
	})
}
