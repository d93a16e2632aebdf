package rdd

import (
	"iter"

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
		more, count := true, uint8(0)
		pass := func(record U) bool {
			if count++; count == 0 { // an iterator may never end
				t.CheckKilled()
			}
			more = more && yield(record)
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
