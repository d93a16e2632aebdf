package dagscheduler

import (
	"fmt"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

func (d *DAGScheduler) onFetchFailed(ctx actors.Context, s *stage, m CompletionEvent) {
	if m.StageAttempt != s.attempt {
		return
	}
	excused := false
	if fetch := m.Failure.Fetch; fetch != nil && fetch.Holder != nil {
		d.writeOff(ctx, fetch.Holder.Executor, m.Epoch)
		d.tracker.unregister(fetch.Shuffle, fetch.Map, fetch.Task)
		if _, excused = d.drained[fetch.Holder.Executor]; excused {
			d.releaseDrained(ctx)
		}
	} else if fetch != nil { // the parent was left out, in the hope of a cached partition
		excused, s.distrustsCache = !s.distrustsCache, true
	}
	if s.state != running { // the attempt has failed already
		return
	}
	if !excused {
		s.fetchFailures++
	}
	if s.fetchFailures >= d.config.MaxConsecutiveAttempts {
		d.abortStage(ctx, s, fmt.Errorf("%d attempts in a row could not read their input, last: %w", s.fetchFailures, m.Failure))
		return
	}
	d.retryLater(ctx, s, m.Failure)
}

func (d *DAGScheduler) retryLater(ctx actors.Context, s *stage, why error) {
	ctx.Log().Info().Msgf("stage %d will run again: %v", s.id, why)
	d.endAttempt(ctx, s, why)
	s.state = retrying
	d.retrying = append(d.retrying, s)
	if !d.resubmit.Pending() {
		d.resubmit = ctx.After(resubmitDelay, ResubmitFailedStages{})
	}
}

// resubmitFailedStages submits only the readers. They find their missing parents
// as they would the first time.
func (d *DAGScheduler) resubmitFailedStages(ctx actors.Context) {
	stages := d.retrying
	d.retrying = nil
	for _, s := range stages {
		if s.state == retrying {
			s.state = idle
			d.submitStage(ctx, s)
		}
	}
}

// onExecutorLost resubmits nothing: output is recomputed when something needs it.
// The id is never used again, so the DriverEndpoint will report nothing more
// from it and no record is needed.
func (d *DAGScheduler) onExecutorLost(ctx actors.Context, m ExecutorLost) {
	d.forgetOutputs(ctx, m.Executor)
	if delete(d.writtenOff, m.Executor); m.Released {
		d.drained[m.Executor] = struct{}{} // an older plan may name output that was written off
	}
	d.leaving = slices.DeleteFunc(d.leaving, func(id task.ExecutorID) bool { return id == m.Executor })
}

func (d *DAGScheduler) forgetOutputs(ctx actors.Context, on task.ExecutorID) {
	lost := OutputsLost{Executor: on, MapOutputs: d.tracker.unregisterExecutor(on), CachedPartitions: d.forgetCached(on)}
	if lost.MapOutputs+lost.CachedPartitions > 0 {
		ctx.Publish(lost)
	}
}

func (d *DAGScheduler) onExecutorDraining(ctx actors.Context, m ExecutorDraining) {
	if d.drained[m.Executor] = struct{}{}; m.Idle && !slices.Contains(d.leaving, m.Executor) {
		d.leaving = append(d.leaving, m.Executor)
		d.releaseDrained(ctx)
	}
}

// releaseDrained lets go of the executors that hold no output of a running job.
func (d *DAGScheduler) releaseDrained(ctx actors.Context) {
	d.leaving = slices.DeleteFunc(d.leaving, func(id task.ExecutorID) bool {
		for _, s := range d.mapStages { // in any order: one is enough
			if d.tracker.outputs(s.shuffle).holders[id] != nil {
				return false
			}
		}
		// A job that comes before ExecutorLost must not be sent there.
		d.forgetOutputs(ctx, id)
		ctx.Send(d.config.Driver, ExecutorUnneeded{Executor: id})
		return true
	})
}

// writeOff drops all that an executor holds, since one output that cannot be
// fetched rarely comes alone. Evidence from an epoch that was acted on already
// is ignored, or it would drop the outputs made since.
func (d *DAGScheduler) writeOff(ctx actors.Context, executor task.ExecutorID, epoch int64) {
	if last, known := d.writtenOff[executor]; !known || epoch > last {
		d.writtenOff[executor] = epoch
		d.forgetOutputs(ctx, executor)
	}
}

func (d *DAGScheduler) onTaskSetFailed(ctx actors.Context, m TaskSetFailed) {
	if s := d.stages[m.Set.Stage]; s != nil && s.isRunning(m.Set.Attempt) {
		d.abortStage(ctx, s, m.Err)
	}
}

// abortStage fails every job that needs the stage.
func (d *DAGScheduler) abortStage(ctx actors.Context, s *stage, cause error) {
	err := fmt.Errorf("stage %d (%s): %w", s.id, s.name, cause)
	for _, j := range inOrder(s.jobs) {
		d.endJob(ctx, j, err)
	}
}
