package rdd

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/vonk/vonk/executor"
)

// TaskContext tells a function where it is running. It is a context.Context that
// ends when the task is killed, and is good until the function's partition is done.
type TaskContext struct {
	context.Context

	task      *executor.Task
	dataset   *dataset
	partition int
	// stopped says that whatever reads this step wants no more records.
	stopped bool

	mu      sync.Mutex
	pending []pendingUpdate
}

// Partition returns the number of the partition that is being computed.
func (tc *TaskContext) Partition() int { return tc.partition }

// Attempt returns how often this task was launched before, in this run of its stage.
func (tc *TaskContext) Attempt() int { return tc.task.Attempt }

// ID returns a number that no other task attempt of the application has.
func (tc *TaskContext) ID() int64 { return int64(tc.task.ID) }

// Executor returns the number of the executor that the task runs on.
func (tc *TaskContext) Executor() int { return int(tc.task.Identity.ID) }

// Resources returns the addresses of one name that are this task's alone until it
// ends: as many as the setting task.resource.NAME.amount asks for.
func (tc *TaskContext) Resources(name string) []string { return slices.Clone(tc.task.Resources[name]) }

// withContext is the step behind everything that gives the user a TaskContext or
// takes an error. It is safe to go on calling emit after it has returned false.
func withContext[T any](d *dataset, body func(tc *TaskContext, emit func(T) bool) error) computeFunc[T] {
	return func(t *executor.Task, partition int) iter.Seq[T] {
		return func(yield func(T) bool) {
			tc := &TaskContext{Context: t.Context, task: t, dataset: d, partition: partition}
			emitting := false
			err := body(tc, func(record T) bool {
				t.Poll() // the body may have no input that would notice
				if !tc.stopped && !emitting {
					emitting = true
					tc.stopped, emitting = !yield(record), false
				}
				return !tc.stopped && !emitting
			})
			t.CheckFailed()
			switch t.CheckKilled(); {
			case err != nil:
				t.Check(fmt.Errorf("%s: %w", d.name(), err))
			case emitting:
				t.Check(fmt.Errorf("%s recovered from the panic of a later step, which would have lost records", d.name()))
			}
			tc.flushUpdates()
		}
	}
}
