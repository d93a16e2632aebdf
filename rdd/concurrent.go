package rdd

import (
	"context"
	"unsafe"

	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/steps"
)

// MapConcurrent is TryMap for a function that waits, such as a call to a service.
// Each task makes up to limit calls at once, and the results keep the input's order.
// A task reads up to 4*limit records ahead of its slowest call.
//
// When a call returns an error or panics, or the task is killed, no more calls start,
// and the context of those in flight ends. The task waits for them to return.
func MapConcurrent[T, U any](r RDD[T], limit int, f func(*TaskContext, T) (U, error)) RDD[U] {
	return RDD[U]{h: mapConcurrent(r.h, records.TypeOf[U](), limit, f != nil, func(tc *TaskContext, in, out records.Pointer) (err error) {
		*(*U)(unsafe.Pointer(out)), err = f(tc, *(*T)(unsafe.Pointer(in)))
		return err
	})}
}

//go:noinline
func mapConcurrent(in handle, resultType *records.Type, limit int, hasFunction bool, f func(tc *TaskContext, in, out records.Pointer) error) handle {
	h := deriveWithContext("MapConcurrent", in, resultType, hasFunction, func(tc *TaskContext, out records.Consumer) error {
		return steps.MapConcurrently(&tc.step, limit, out, func(ctx context.Context) (*steps.Context, steps.Call) {
			own := &TaskContext{ctx, steps.Context{Task: tc.step.Task, Dataset: tc.step.Dataset, Partition: tc.step.Partition}}
			return &own.step, func(in, out records.Pointer) error { return f(own, in, out) }
		})
	})
	h.Dataset().Require(limit >= 1 && limit <= steps.MaxConcurrent, "the limit must be from 1 to %d, not %d", steps.MaxConcurrent, limit)
	return h
}
