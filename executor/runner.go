package executor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/sentinel"
	"github.com/vonk/vonk/executor/internal/taskframe"
	"github.com/vonk/vonk/executor/task"
)

// The virtual time that a task takes in a simulation, apart from its fetches.
const (
	modelPerTask   = 10 * time.Millisecond
	modelPerRecord = time.Microsecond
	modelPerByte   = 5 * time.Nanosecond
)

// diskFullPause delays the report of a full disk. Files that are being removed take a moment to
// go, and the task would otherwise use up its retries meanwhile.
const diskFullPause = 250 * time.Millisecond

// maxFailureText keeps a StatusUpdate small whatever a task panics with.
const maxFailureText = 16 << 10

// TaskRunner runs one task.
type TaskRunner struct {
	executor    *Executor
	description task.Description
	plan        *lazyPlan
}

// run blocks until the task has returned, failed, panicked or called runtime.Goexit.
func (r *TaskRunner) run(ctx context.Context) StatusUpdate {
	d, e := r.description, r.executor
	t := &Task{Context: ctx, Description: d, Blocks: e.config.Blocks, Cache: e.cache, Memory: e.budget.Open(), Identity: &e.config.Identity}
	status := StatusUpdate{Task: d.ID, Set: d.Set, Partition: d.Partition}

	t.faults = e.config.Faults.forTask(d.ID)
	actors.Detach(func() {
		returned := false
		defer func() { t.fail(panicFailure(returned, recover())) }()
		t.injectAtStart()
		t.plan = r.plan.get(t)
		var value []byte
		taskframe.Run(func() { value = e.config.Program.Run(t) })
		t.ReadOnly.finish(t)
		t.inject()
		status.Result = r.storeResult(t, value)
		returned = true
	})

	t.release()
	status.Metrics, status.Effects = t.Metrics, task.Effects{Cache: e.cache.Changes(), Misses: t.Misses, Updates: t.Updates, Counts: t.Counts}
	if failure := t.failure.Load(); failure != nil {
		status.Result, status.Failure = task.Result{}, new(*failure)
		status.Failure.Message, status.Failure.Stack = truncate(failure.Message), truncate(failure.Stack)
		status.Failure.Rule = t.ruleBehind(failure)
		if failure.DiskFull {
			_ = actors.Sleep(ctx, diskFullPause) // a kill only ends the pause
		}
	}
	actors.Spend(ctx, modelledTime(t.Metrics))
	return status
}

// storeResult returns the Result to report. A small value travels in the Result, and a larger
// one is stored as a block. Of a value over MaxResult, only the size is reported.
func (r *TaskRunner) storeResult(t *Task, value []byte) task.Result {
	limits, size := r.executor.config.Limits, int64(len(value))
	switch {
	case t.failure.Load() != nil, limits.MaxResult > 0 && size > limits.MaxResult:
	case t.plan.Action == nil:
		return t.Output
	case size <= limits.MaxDirectResult:
		return task.Result{Value: value, Size: size}
	default:
		t.Check(t.Blocks.Put(ResultBlock(t.ID), value))
	}
	return task.Result{Size: size}
}

// panicFailure returns the failure for a panic or a runtime.Goexit, and nil if the code returned. It runs
// in a deferred call, while the stack of the panic can still be read.
func panicFailure(returned bool, panicked any) *task.Failure {
	switch err, _ := panicked.(error); {
	case returned:
		return nil
	case panicked == nil:
		return &task.Failure{Kind: task.Errored, Message: "the task called runtime.Goexit", Stack: callsite.Stack()}
	case errors.Is(err, codec.ErrNaNKey):
		return &task.Failure{Kind: task.Hopeless, Message: err.Error()}
	default:
		return &task.Failure{Kind: kindOf(err), Message: fmt.Sprint("panic: ", panicked), Stack: callsite.Stack(), Sentinels: sentinel.NamesIn(err)}
	}
}

func truncate(text string) string {
	if len(text) > maxFailureText {
		return text[:maxFailureText] + "..."
	}
	return text
}

func modelledTime(m task.Metrics) time.Duration {
	records := m.InputRecords + m.ShuffleReadRecords + m.ShuffleWriteRecords + m.OutputRecords
	bytes := m.InputBytes + m.ShuffleReadBytes + m.ShuffleWriteBytes + m.SpillBytes + m.OutputBytes
	return modelPerTask + time.Duration(records)*modelPerRecord + time.Duration(bytes)*modelPerByte
}
