package dagscheduler

import (
	"fmt"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

func (d *DAGScheduler) onFetchFailed(ctx actors.Context, s *stage, m CompletionEvent) {
	if m.StageAttempt != s.attempt {
		return
	}
	if fetch := m.Failure.Fetch; fetch.Holder != nil {
		d.tracker.unregister(fetch.Shuffle, fetch.Map, fetch.Task)
		d.writeOff(fetch.Holder.Executor, m.Epoch)
	}
	if s.state != running { // the attempt has failed already
		return
	}
	if s.fetchFailures++; s.fetchFailures >= d.config.MaxConsecutiveAttempts {
		d.abortStage(ctx, s, fmt.Errorf("%d attempts in a row could not read their input, last: %w", s.fetchFailures, m.Failure))
		return
	}
	ctx.Log().Info().Msgf("stage %d will run again: %v", s.id, m.Failure)
	d.endAttempt(ctx, s, m.Failure)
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
func (d *DAGScheduler) onExecutorLost(m ExecutorLost) {
	d.tracker.unregisterExecutor(m.Executor)
	d.forgetCached(m.Executor)
	delete(d.writtenOff, m.Executor)
}

// writeOff drops all that an executor holds, since one output that cannot be
// fetched rarely comes alone. Evidence from an epoch that was acted on already
// is ignored, or it would drop the outputs made since.
func (d *DAGScheduler) writeOff(executor task.ExecutorID, epoch int64) {
	if last, known := d.writtenOff[executor]; !known || epoch > last {
		d.writtenOff[executor] = epoch
		d.tracker.unregisterExecutor(executor)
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
