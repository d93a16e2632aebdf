package taskscheduler

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// taskOverhead bounds what a LaunchTask adds to its plan.
const taskOverhead = 256

// Outcome is how a task ended.
type Outcome struct {
	// Failure is nil if it succeeded.
	Failure *task.Failure
	Value   []byte
	Metrics task.Metrics
	Effects task.Effects
}

// Admit frees the core of a task that has produced a result of some size, and
// reports whether that result is wanted. If not, the task has been finished.
func (s *TaskScheduler) Admit(id task.ID, size int64) bool {
	a := s.attempts[id]
	if a == nil {
		return false
	}
	s.releaseCore(a)
	m, limit := a.set, s.config.MaxResultSize
	a.resultBytes = size
	if m.resultBytes += size; limit == 0 || m.resultBytes <= limit {
		return true
	}
	err := fmt.Errorf("the results come to at least %s, over driver.maxResultSize (%s): save them to files, or raise that setting",
		humanize.IBytes(uint64(m.resultBytes)), humanize.IBytes(uint64(limit)))
	s.Finish(id, Outcome{Failure: &task.Failure{Kind: task.Killed, Message: err.Error()}})
	s.abort(m, err)
	return false
}

// Finish records a task's outcome, unless it has one already. It reports whether
// the task was queued again.
func (s *TaskScheduler) Finish(id task.ID, outcome Outcome) (requeued bool) {
	a := s.attempts[id]
	if a == nil {
		return false
	}
	m := a.set
	s.releaseCore(a)
	delete(s.attempts, id)
	delete(m.running, id)
	delete(a.executor.attempts, id)
	s.out.Completed(dagscheduler.CompletionEvent{
		TaskInfo: a.info, Epoch: m.Epoch, Location: a.executor.location,
		Failure: outcome.Failure, Value: outcome.Value, Metrics: outcome.Metrics, Effects: outcome.Effects,
	})
	if outcome.Failure == nil {
		m.markDone(a.index, a.executor)
	} else {
		m.resultBytes -= a.resultBytes // it was lost on its way, and its retry counts instead
		requeued = s.onFailure(a, outcome.Failure)
	}
	s.retireIfDone(m)
	return requeued
}

func (s *TaskScheduler) onFailure(a *attempt, failure *task.Failure) (requeued bool) {
	m, t := a.set, &a.set.tasks[a.index]
	if failure.Kind == task.FetchFailed {
		m.zombie = true // only the DAGScheduler can bring the input back
	}
	if m.zombie || t.done {
		return false
	}
	if failure.Counts() {
		t.failures++
	}
	switch {
	case failure.Kind == task.Hopeless, t.failures == 1 && s.config.MaxFailures == 1:
		s.abort(m, fmt.Errorf("partition %d failed: %w", a.info.Partition, failure))
	case int(t.failures) >= s.config.MaxFailures:
		s.abort(m, fmt.Errorf("partition %d failed %d times, last on executor %d: %w", a.info.Partition, t.failures, a.info.Executor, failure))
	default:
		m.requeue(a.index)
	}
	return !m.zombie
}

// RemoveExecutor ends the executor's tasks with a failure, and has live map sets
// redo what they had finished there.
func (s *TaskScheduler) RemoveExecutor(id task.ExecutorID, failure *task.Failure) {
	e := s.executors[id]
	if e == nil {
		return
	}
	s.Suspend(id)
	delete(s.executors, id)
	for _, a := range byID(e.attempts) {
		s.Finish(a.info.Task, Outcome{Failure: failure})
	}
	for _, m := range slices.Clone(s.sets) {
		m.queue.forget(e)
		for _, partition := range m.redo(e) {
			s.out.Resubmitted(dagscheduler.Resubmitted{Set: m.ID, Partition: partition})
		}
	}
}

func taskTooLarge(size, limit int) error {
	return fmt.Errorf("a task takes %s, over rpc.message.maxSize (%s): use fewer partitions in its inputs, or raise that setting",
		humanize.IBytes(uint64(size)), humanize.IBytes(uint64(limit)))
}
