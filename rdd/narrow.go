package rdd

import (
	"iter"
	"slices"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/steps"
)

// Map applies f to each record.
func Map[T, U any](r RDD[T], f func(T) U) RDD[U] { return RDD[U]{h: mapAs("Map", r.h, f)} }

//go:noinline
func mapAs[T, U any](op string, in handle, f func(T) U) handle {
	return steps.Narrow(op, in, records.TypeOf[U](), f != nil, func(_ *executor.Task, out records.Consumer) records.Consumer {
		yield := records.Typed[U](out)
		return records.Either(
			func(record T) bool { return yield(f(record)) },
			func(record records.Pointer) bool { return yield(f(*(*T)(unsafe.Pointer(record)))) })
	})
}

// FlatMap replaces each record by those that f returns.
func FlatMap[T, U any](r RDD[T], f func(T) []U) RDD[U] {
	return RDD[U]{h: steps.Narrow("FlatMap", r.h, records.TypeOf[U](), f != nil, func(_ *executor.Task, out records.Consumer) records.Consumer {
		yield := records.Typed[U](out)
		return records.ByValue(func(record T) bool { return yieldAll(f(record), yield) })
	})}
}

func yieldAll[T any](all []T, yield func(T) bool) bool {
	for _, record := range all {
		if !yield(record) {
			return false
		}
	}
	return true
}

// FlatMapSeq is FlatMap for a function that returns an iterator, such as
// strings.FieldsSeq, and so needs no slice.
func FlatMapSeq[T, U any](r RDD[T], f func(T) iter.Seq[U]) RDD[U] {
	var d *lineage.Dataset
	h := steps.Narrow("FlatMapSeq", r.h, records.TypeOf[U](), f != nil, func(t *executor.Task, out records.Consumer) records.Consumer {
		yield, flow := records.Typed[U](out), steps.NewFlow()
		pass := func(record U) bool {
			t.Poll() // an iterator may never end
			return flow.TryEmit() && flow.EndEmit(yield(record))
		}
		return records.ByValue(func(record T) bool {
			if made := f(record); made != nil {
				made(pass)
			}
			flow.CheckReturned(t, d)
			return !flow.Stopped
		})
	})
	d = h.Dataset()
	return RDD[U]{h: h}
}

// Filter keeps the records for which keep returns true.
//
//go:noinline
func (r RDD[T]) Filter(keep func(T) bool) RDD[T] {
	return RDD[T]{h: steps.Filter(r.h, keep != nil, func(out records.Consumer, yieldAddress records.Yield) records.Consumer {
		yield := records.Typed[T](out)
		return records.Either(
			func(record T) bool { return !keep(record) || yield(record) },
			func(record records.Pointer) bool { return !keep(*(*T)(unsafe.Pointer(record))) || yieldAddress(record) })
	})}
}

// MapPartitions calls f once for each partition, with its records. It should stop
// when emit returns false, and must use records and emit on its own goroutine
// only. It must not change or reuse what it has emitted. An error fails the task,
// which may then be retried.
func MapPartitions[T, U any](r RDD[T], f func(tc *TaskContext, records iter.Seq[T], emit func(U) bool) error) RDD[U] {
	return RDD[U]{h: mapPartitions("MapPartitions", r.h, f != nil, f)}
}

//go:noinline
func mapPartitions[T, U any](op string, in handle, hasFunction bool, f func(*TaskContext, iter.Seq[T], func(U) bool) error) handle {
	return deriveWithContext(op, in, records.TypeOf[U](), hasFunction, func(tc *TaskContext, out records.Consumer) error {
		return f(tc, input[T](tc, 0), emitter[U](tc, out))
	})
}

//go:noinline
func deriveWithContext(op string, in handle, recordType *records.Type, hasFunction bool, body func(*TaskContext, records.Consumer) error) handle {
	h := replay.Derive(op, recordType, in)
	h.Dataset().RequireFunction(hasFunction)
	return computeWithContext(h, body)
}

// tryEach is the step behind the functions of one record that can fail.
//
//go:noinline
func tryEach[T, U any](op string, in handle, hasFunction bool, f func(*TaskContext, T, func(U) bool) error) handle {
	return mapPartitions(op, in, hasFunction, func(tc *TaskContext, all iter.Seq[T], emit func(U) bool) (err error) {
		all(func(record T) bool {
			err = f(tc, record, emit)
			return err == nil && !tc.step.Stopped
		})
		return err
	})
}

// TryMap is Map for a function that needs the task's context or can fail.
func TryMap[T, U any](r RDD[T], f func(*TaskContext, T) (U, error)) RDD[U] {
	return RDD[U]{h: tryEach("TryMap", r.h, f != nil, func(tc *TaskContext, record T, emit func(U) bool) error {
		mapped, err := f(tc, record)
		if err == nil {
			emit(mapped)
		}
		return err
	})}
}

// TryFlatMap is FlatMap for a function that needs the task's context or can fail.
func TryFlatMap[T, U any](r RDD[T], f func(*TaskContext, T) ([]U, error)) RDD[U] {
	return RDD[U]{h: tryEach("TryFlatMap", r.h, f != nil, func(tc *TaskContext, record T, emit func(U) bool) error {
		mapped, err := f(tc, record)
		if err == nil {
			yieldAll(mapped, emit)
		}
		return err
	})}
}

// TryFilter is Filter for a function that needs the task's context or can fail.
//
//go:noinline
func (r RDD[T]) TryFilter(keep func(*TaskContext, T) (bool, error)) RDD[T] {
	return RDD[T]{h: tryFilter(r.h, keep != nil, func(tc *TaskContext, record records.Pointer) (bool, error) {
		return keep(tc, *(*T)(unsafe.Pointer(record)))
	})}
}

//go:noinline
func tryFilter(in handle, hasFunction bool, keep func(*TaskContext, records.Pointer) (bool, error)) handle {
	return deriveWithContext("TryFilter", in, nil, hasFunction, func(tc *TaskContext, out records.Consumer) (err error) {
		step := &tc.step
		yield := step.Dataset.Type.Untyped(out)
		step.Dataset.Parents[0].Read(step.Task, step.Partition, records.ByAddress(func(record records.Pointer) bool {
			var isKept bool
			if isKept, err = keep(tc, record); isKept && err == nil && step.BeginEmit() {
				step.EndEmit(yield(record))
			}
			return err == nil && !step.Stopped
		}))
		return err
	}).KeepingKeys()
}

// KeyBy pairs each record with the key that f gives it.
func KeyBy[K, V any](r RDD[V], f func(V) K) RDD[Pair[K, V]] {
	h := mapAs("KeyBy", r.h, func(v V) Pair[K, V] { return KV(f(v), v) })
	h.Dataset().RequireFunction(f != nil)
	return RDD[Pair[K, V]]{h: h}
}

// Keys returns the key of each pair.
func Keys[K, V any](r RDD[Pair[K, V]]) RDD[K] { return RDD[K]{h: mapAs("Keys", r.h, keyOf[K, V])} }

func keyOf[K, V any](p Pair[K, V]) K { return p.Key }

// Values returns the value of each pair.
func Values[K, V any](r RDD[Pair[K, V]]) RDD[V] {
	return RDD[V]{h: mapAs("Values", r.h, func(p Pair[K, V]) V { return p.Value })}
}

// MapValues applies f to each value. Unlike Map, it keeps the partitioner.
func MapValues[K, V, W any](r RDD[Pair[K, V]], f func(V) W) RDD[Pair[K, W]] {
	return RDD[Pair[K, W]]{h: steps.Narrow("MapValues", r.h, records.TypeOf[Pair[K, W]](), f != nil, func(_ *executor.Task, out records.Consumer) records.Consumer {
		yield := records.Typed[Pair[K, W]](out)
		return records.ByValue(func(p Pair[K, V]) bool { return yield(Pair[K, W]{p.Key, f(p.Value)}) })
	}).KeepingKeys()}
}

// TryMapValues is MapValues for a function that needs the task's context or can fail.
func TryMapValues[K, V, W any](r RDD[Pair[K, V]], f func(*TaskContext, V) (W, error)) RDD[Pair[K, W]] {
	return RDD[Pair[K, W]]{h: tryEach("TryMapValues", r.h, f != nil, func(tc *TaskContext, p Pair[K, V], emit func(Pair[K, W]) bool) error {
		mapped, err := f(tc, p.Value)
		if err == nil {
			emit(Pair[K, W]{p.Key, mapped})
		}
		return err
	}).KeepingKeys()}
}

// FlatMapValues pairs each key with the values that f returns. It keeps the partitioner.
func FlatMapValues[K, V, W any](r RDD[Pair[K, V]], f func(V) []W) RDD[Pair[K, W]] {
	return RDD[Pair[K, W]]{h: steps.Narrow("FlatMapValues", r.h, records.TypeOf[Pair[K, W]](), f != nil, func(_ *executor.Task, out records.Consumer) records.Consumer {
		yield := records.Typed[Pair[K, W]](out)
		return records.ByValue(func(p Pair[K, V]) bool {
			for _, value := range f(p.Value) {
				if !yield(Pair[K, W]{p.Key, value}) {
					return false
				}
			}
			return true
		})
	}).KeepingKeys()}
}

// Glom turns each partition into one slice, which must fit in memory.
func Glom[T any](r RDD[T]) RDD[[]T] {
	return RDD[[]T]{h: mapPartitions("Glom", r.h, true, func(tc *TaskContext, all iter.Seq[T], emit func([]T) bool) error {
		emit(slices.AppendSeq([]T{}, copied(tc.step.Task, all)))
		return nil
	})}
}
