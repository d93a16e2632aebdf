package backend

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// Only the DAGScheduler knows what an executor holds, so releasing one takes a
// question and an answer. The executor is offered tasks meanwhile. It gains
// nothing to hold without one, so the answer is good if it has had none.

// sweepEvery is how late an idle executor may be noticed.
func (c Allocation) sweepEvery() time.Duration {
	return min(max(c.IdleTimeout/10, 10*time.Millisecond), time.Second)
}

func (a *ExecutorAllocationManager) watchIdle(ctx actors.Context) {
	if !a.sweep.Pending() && a.asked.IsZero() && len(a.live) > a.config.Min {
		a.sweep = ctx.After(a.config.sweepEvery(), checkIdle{})
	}
}

// surplus keeps an idle executor for tasks that are waiting for a nearer one, and
// keeps all of them while they could not be had back or have yet to be offered.
func (a *ExecutorAllocationManager) surplus() int {
	if d := a.driver; d.stranded == nil && !d.warmUp.Pending() {
		return len(a.live) - max(a.config.Min, a.needed(d.tasks.Demand()))
	}
	return 0
}

// idleFor is zero or less for an executor that is gone, or has been at work since then.
func (a *ExecutorAllocationManager) idleFor(id task.ExecutorID, then time.Time) time.Duration {
	if a.live[id] == nil || !a.driver.tasks.Idle(id) {
		return 0
	}
	return then.Sub(a.live[id].active)
}

func (a *ExecutorAllocationManager) onCheckIdle(ctx actors.Context) {
	c, now, question := a.config, ctx.Now(), dagscheduler.ExecutorsIdle{Most: a.surplus()}
	if question.Most > 0 {
		for _, id := range slices.Sorted(maps.Keys(a.live)) {
			idle := a.idleFor(id, now)
			if past := func(timeout time.Duration) bool { return timeout > 0 && idle >= timeout }; past(c.IdleTimeout) {
				question.Executors = append(question.Executors, dagscheduler.IdleExecutor{Executor: id, CacheExpired: past(c.CachedTimeout), ShuffleExpired: past(c.ShuffleTimeout)})
			}
		}
	}
	if len(question.Executors) > 0 {
		a.asked = now
		ctx.Send(scheduler, question)
	}
	a.watchIdle(ctx)
}

func (a *ExecutorAllocationManager) onSpared(ctx actors.Context, m dagscheduler.ExecutorsSpared) {
	var released []task.ExecutorID
	for _, id := range m.Executors {
		if idle := a.idleFor(id, a.asked); idle >= a.config.IdleTimeout && a.surplus() > 0 {
			released = append(released, id)
			a.driver.release(ctx, id, fmt.Sprintf("it was idle for %v", idle.Round(a.config.sweepEvery())))
		}
	}
	if len(released) > 0 {
		a.request(ctx, len(a.live))
		ctx.Send(a.driver.manager, KillExecutors{Executors: released})
	}
	a.asked = time.Time{}
	a.watchIdle(ctx)
}
