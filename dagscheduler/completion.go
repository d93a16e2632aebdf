package dagscheduler

import (
	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

func (d *DAGScheduler) onCompletion(ctx actors.Context, m CompletionEvent) {
	end := TaskEnd{TaskInfo: m.TaskInfo, Metrics: m.Metrics, Updates: m.Effects.Updates, Epoch: m.Epoch}
	if m.Failure != nil {
		end.Failure, end.Error = m.Failure.Kind, m.Failure.Error()
		if fetch := m.Failure.Fetch; fetch != nil && fetch.Holder != nil {
			end.Holder = new(fetch.Holder.Executor)
		}
	}
	end.Cache, end.Uncached = d.onCacheChanges(ctx, m.Location, m.Effects)
	ctx.Publish(end)

	switch s := d.stages[m.Stage]; {
	case s == nil || m.StageAttempt < s.firstValid:
	case m.Failure == nil && s.shuffle != nil:
		d.onMapSuccess(ctx, s, m)
	case m.Failure == nil:
		d.onResultSuccess(ctx, s, m)
	case m.Failure.Kind == task.FetchFailed:
		d.onFetchFailed(ctx, s, m)
	}
}

func (d *DAGScheduler) onResultSuccess(ctx actors.Context, s *stage, m CompletionEvent) {
	index, wanted := s.result.undelivered[m.Partition]
	if !wanted {
		return
	}
	delete(s.result.undelivered, m.Partition)
	for _, j := range s.jobs { // there is only one
		ctx.Send(j.waiter, PartitionDone{Index: index, Value: m.Result.Value})
	}
	if !d.complete(s) {
		d.excuse(ctx, s, m)
		return
	}
	if s.state == running {
		d.endAttempt(ctx, s, nil)
	}
	d.announce(ctx, s)
}

func (d *DAGScheduler) onMapSuccess(ctx actors.Context, s *stage, m CompletionEvent) {
	if epoch, distrusted := d.writtenOff[m.Executor]; !distrusted || m.Epoch > epoch {
		if changed := d.tracker.register(s.shuffle, m); changed {
			d.rollBack(ctx, s, m.Partition)
		}
	}
	if _, awaited := s.pending[m.Partition]; !awaited {
		return
	}
	delete(s.pending, m.Partition)
	if d.excuse(ctx, s, m) {
		s.excused[m.Partition] = struct{}{}
	}
	if len(s.pending) == 0 {
		d.endAttempt(ctx, s, nil)
		d.tracker.epoch++
		d.submitStage(ctx, s) // wakes its children, or runs what was lost meanwhile
	}
}

// excuse spares the running attempt a partition that an earlier one has done.
func (d *DAGScheduler) excuse(ctx actors.Context, s *stage, m CompletionEvent) bool {
	if s.state != running || s.attempt == m.StageAttempt {
		return false
	}
	ctx.Send(d.config.Driver, PartitionCompleted{Set: s.set(), Partition: m.Partition})
	return true
}

// onResubmitted ignores an excused partition: that message may have crossed this
// one, and then the set will not run it after all.
func (d *DAGScheduler) onResubmitted(m Resubmitted) {
	s := d.stages[m.Set.Stage]
	if s == nil || !s.isRunning(m.Set.Attempt) {
		return
	}
	if _, excused := s.excused[m.Partition]; !excused {
		s.pending[m.Partition] = struct{}{}
	}
}
