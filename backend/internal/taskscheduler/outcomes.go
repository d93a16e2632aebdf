package taskscheduler

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// taskOverhead bounds what a LaunchTask adds to its plan.
const taskOverhead = 256

// Outcome is how a task ended.
type Outcome struct {
	// Failure is nil if the task succeeded.
	Failure *task.Failure
	Result  task.Result
	Metrics task.Metrics
	Effects task.Effects
}

// Admit frees the slot of a task that has succeeded, and reports whether the task's result is wanted.
// If the result is not wanted, Admit has called Finish.
func (s *TaskScheduler) Admit(id task.ID, outcome Outcome) bool {
	a := s.attempts[id]
	if a == nil {
		return false
	}
	if a.superseded {
		s.Finish(id, outcome)
		return false
	}
	s.releaseSlot(a)
	m, t, limit := a.set, &a.set.tasks[a.index], s.config.MaxResultSize
	m.resultBytes += outcome.Result.Size - t.resultBytes // only one result of a task is kept
	if t.resultBytes = outcome.Result.Size; limit == 0 || m.resultBytes <= limit {
		return true
	}
	err := fmt.Errorf("the results come to at least %s, over driver.maxResultSize (%s): save them to files, or raise that setting",
		humanize.IBytes(uint64(m.resultBytes)), humanize.IBytes(uint64(limit)))
	outcome.Failure, outcome.Result = &task.Failure{Kind: task.Killed, Message: err.Error()}, task.Result{}
	s.Finish(id, outcome)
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
	s.releaseSlot(a)
	delete(s.attempts, id)
	delete(m.running, id)
	delete(a.executor.attempts, id)
	m.pool.running--
	if a.superseded {
		outcome.Failure, outcome.Result = &task.Failure{Kind: task.Killed, Message: supersededReason}, task.Result{}
	} else {
		m.tasks[a.index].copies--
	}
	s.out.Completed(dagscheduler.CompletionEvent{
		TaskInfo: a.info, Epoch: m.Epoch, Location: a.executor.Location, OutputStore: a.executor.Output.Store, OutputAddress: a.executor.Output.Address,
		Failure: outcome.Failure, Result: outcome.Result, Metrics: outcome.Metrics, Effects: outcome.Effects,
	})
	switch {
	case a.superseded:
	case outcome.Failure == nil:
		s.killOtherCopies(a)
		s.markDone(m, a.index, a.executor)
	default:
		requeued = s.onFailure(a, outcome.Failure)
	}
	s.retireIfDone(m)
	return requeued
}

func (s *TaskScheduler) markDone(m *TaskSetManager, index int, on *executor) {
	t := &m.tasks[index]
	if t.doneOn = on; t.done {
		return
	}
	t.done, t.failures = true, 0
	m.queue.remove(index)
	if m.done++; m.done == len(m.tasks) && !m.zombie {
		m.zombie = true
		s.chargeFailures(m)
	}
}

func (s *TaskScheduler) onFailure(a *attempt, failure *task.Failure) (requeued bool) {
	m, t := a.set, &a.set.tasks[a.index]
	if failure.Kind == task.FetchFailed {
		m.zombie = true // only the DAGScheduler can bring the input back
	}
	excused := s.excusesFullDisk(a, failure)
	if m.zombie || t.done {
		return false
	}
	if failure.Counts() {
		if !excused {
			t.failures++
		}
		if failure.Kind == task.ExecutorLost {
			m.crashedOn[a.info.Executor] = append(m.crashedOn[a.info.Executor], a.index)
		}
		s.noteFailure(a, failure)
	}
	switch {
	case failure.Kind == task.Hopeless, t.failures == 1 && s.config.MaxFailures == 1:
		s.abort(m, fmt.Errorf("partition %d failed: %w", a.info.Partition, failure))
	case int(t.failures) >= s.config.MaxFailures:
		s.abort(m, fmt.Errorf("partition %d failed %d times, last on executor %d: %w", a.info.Partition, t.failures, a.info.Executor, failure))
	default:
		return m.requeue(a.index)
	}
	return false
}

// ExcuseLoss takes back the failures that the loss of an executor was counted as.
func (s *TaskScheduler) ExcuseLoss(id task.ExecutorID) {
	for _, m := range s.sets {
		for _, index := range m.crashedOn[id] {
			m.tasks[index].failures = max(m.tasks[index].failures-1, 0) // a success has reset the count
		}
		delete(m.crashedOn, id)
	}
}

func taskTooLarge(size, limit int) error {
	return fmt.Errorf("a task takes %s, over rpc.message.maxSize (%s): use fewer partitions in its inputs, or raise that setting",
		humanize.IBytes(uint64(size)), humanize.IBytes(uint64(limit)))
}
