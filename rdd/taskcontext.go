package rdd

import (
	"context"
	"iter"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/steps"
)

// TaskContext tells a function where it is running. It is a context.Context that
// ends when the task is killed, and is good until the function's partition is done.
type TaskContext struct {
	context.Context

	step steps.Context
}

// Partition returns the number of the partition that is being computed.
func (tc *TaskContext) Partition() int { return tc.step.Partition }

// Attempt returns how often this task was launched before, in this run of its stage.
func (tc *TaskContext) Attempt() int { return tc.step.Task.Attempt }

// ID returns a number that no other task attempt of the application has.
func (tc *TaskContext) ID() int64 { return int64(tc.step.Task.ID) }

// Executor returns the number of the executor that the task runs on.
func (tc *TaskContext) Executor() int { return int(tc.step.Task.Identity.ID) }

// Resources returns the addresses of one name that are this task's alone until it
// ends: as many as the setting task.resource.NAME.amount asks for.
func (tc *TaskContext) Resources(name string) []string {
	return slices.Clone(tc.step.Task.Resources[name])
}

// computeWithContext makes body the Compute of a dataset, and returns h. It is behind every step
// that gives the user a TaskContext, or takes an error from the user.
//
//go:noinline
func computeWithContext(h handle, body func(*TaskContext, records.Consumer) error) handle {
	d := h.Dataset()
	d.Compute = func(t *executor.Task, partition int, out records.Consumer) {
		tc := &TaskContext{t.Context, steps.Context{Task: t, Dataset: d, Partition: partition}}
		tc.step.Finish(body(tc, out))
	}
	return h
}

// emitter returns the emit function for such a body. It is safe to go on calling emit after it has returned false.
//
//go:noinline
func emitter[T any](tc *TaskContext, out records.Consumer) func(T) bool {
	yield := records.Typed[T](out)
	return func(record T) bool { return tc.step.BeginEmit() && tc.step.EndEmit(yield(record)) }
}

// input returns the records of a step's parent, in the step's own partition.
func input[T any](tc *TaskContext, parent int) iter.Seq[T] {
	return lineage.Seq[T](tc.step.Dataset.Parents[parent], tc.step.Task, tc.step.Partition)
}
