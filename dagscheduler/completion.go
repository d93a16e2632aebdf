package dagscheduler

import (
	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

// onCompletion handles the end of a task. Of the failures, it acts only on a failed fetch: the
// TaskScheduler retries the others, or sends TaskSetFailed.
func (d *DAGScheduler) onCompletion(ctx actors.Context, m CompletionEvent) {
	end := TaskEnd{TaskInfo: m.TaskInfo, Metrics: m.Metrics, Updates: m.Effects.Updates, Epoch: m.Epoch}
	if m.Failure != nil {
		end.Failure, end.Error, end.Err, end.Rule = m.Failure.Kind, m.Failure.Error(), m.Failure, m.Failure.Rule
		if fetch := m.Failure.Fetch; fetch != nil && fetch.Holder != nil {
			end.Holder = new(fetch.Holder.Executor)
		}
	}
	end.Cache, end.Uncached = d.onCacheChanges(ctx, m.Location, m.Effects)
	d.updateAccumulators(m)
	d.reportStorage(m)
	ctx.Publish(end)

	s := d.stages[m.Stage]
	if s == nil || m.StageAttempt < s.firstValidAttempt {
		return
	}
	switch s.noteCrash(m); {
	case m.Failure == nil && s.shuffle != nil:
		d.onMapSuccess(ctx, s, m)
	case m.Failure == nil:
		d.onResultSuccess(ctx, s, m)
	case m.Failure.Kind == task.FetchFailed:
		d.onFetchFailed(ctx, s, m)
	}
	if s.state != removed {
		d.trackProgress(ctx, s, m)
	}
}

// updateAccumulators also counts the partitions that a failed task finished, because those may
// be in the cache, never to be computed again.
func (d *DAGScheduler) updateAccumulators(m CompletionEvent) {
	for _, update := range m.Effects.Updates {
		if d.config.Accumulators != nil && (update.Complete || m.Failure == nil) {
			d.config.Accumulators.Update(update, m.Epoch)
		}
	}
	for _, count := range m.Effects.Counts {
		if d.config.Accumulators != nil {
			d.config.Accumulators.Count(count)
		}
	}
}

func (d *DAGScheduler) onResultSuccess(ctx actors.Context, s *stage, m CompletionEvent) {
	index, wanted := s.result.undelivered[m.Partition]
	if !wanted {
		return
	}
	delete(s.result.undelivered, m.Partition)
	for _, j := range s.jobs { // a result stage has exactly one job
		ctx.Send(j.waiter, PartitionDone{Index: index, Value: m.Result.Value})
	}
	if !d.isComplete(s) {
		d.skipInRunningAttempt(ctx, s, m)
		return
	}
	if s.state == running {
		d.endAttempt(ctx, s, nil)
	}
	d.finishStage(ctx, s)
}

// onMapSuccess registers a map output, and ends the stage attempt after its last partition. It
// ignores the output if a fetch from its holder has failed in the task's epoch or later.
func (d *DAGScheduler) onMapSuccess(ctx actors.Context, s *stage, m CompletionEvent) {
	if epoch, failed := d.failureEpoch[holderAt(m.outputAt())]; !failed || m.Epoch > epoch {
		wasAvailable := d.tracker.available(s.shuffle)
		if changed := d.tracker.register(s.shuffle, m); changed {
			d.rollBack(ctx, s, m.Partition)
		}
		if !wasAvailable {
			d.reportFingerprint(s.shuffle)
		}
	}
	if _, awaited := s.pending[m.Partition]; !awaited {
		return
	}
	delete(s.pending, m.Partition)
	if d.skipInRunningAttempt(ctx, s, m) {
		s.doneEarlier[m.Partition] = struct{}{}
	}
	if len(s.pending) == 0 {
		d.endAttempt(ctx, s, nil)
		d.tracker.epoch++
		// This submits the stage's children, or reruns the outputs that were lost meanwhile.
		d.submitStage(ctx, s)
	}
}

// skipInRunningAttempt tells the running attempt to skip a partition that a task of an earlier
// attempt has just finished. It reports whether there was such an attempt to tell.
func (d *DAGScheduler) skipInRunningAttempt(ctx actors.Context, s *stage, m CompletionEvent) bool {
	if s.state != running || s.attempt == m.StageAttempt {
		return false
	}
	ctx.Send(d.config.Driver, PartitionCompleted{Set: s.latestAttempt(), Partition: m.Partition})
	return true
}

// onResubmitted marks a partition as pending again, unless the attempt was told to skip it.
// PartitionCompleted may have crossed with this message, and then the task set will not rerun
// the partition after all.
func (d *DAGScheduler) onResubmitted(m Resubmitted) {
	s := d.stages[m.Set.Stage]
	if s == nil || !s.isRunning(m.Set.Attempt) {
		return
	}
	if _, doneEarlier := s.doneEarlier[m.Partition]; !doneEarlier {
		s.pending[m.Partition] = struct{}{}
	}
}

// outputAt returns the holder of a map task's output.
func (m CompletionEvent) outputAt() task.Location {
	if m.OutputStore != "" {
		return task.Location{Executor: m.Location.Executor, Address: m.OutputAddress, Store: m.OutputStore}
	}
	return m.Location
}
