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

// Only the DAGScheduler knows which cached partitions and map output an executor holds, so the manager
// asks before it releases one: ExecutorsIdle is answered by ExecutorsSpared. The executor is offered
// tasks meanwhile. Only a task can add to what it holds, so the answer is valid if it has run no task
// since the question.

// sweepEvery is the time between checks for idle executors.
func (c Allocation) sweepEvery() time.Duration {
	return min(max(c.IdleTimeout/10, 10*time.Millisecond), time.Second)
}

func (a *ExecutorAllocationManager) watchIdle(ctx actors.Context) {
	if !a.sweep.Pending() && a.asked.IsZero() && len(a.live) > a.config.Min {
		a.sweep = ctx.After(a.config.sweepEvery(), checkIdle{})
	}
}

// surplus returns how many executors could be released. Pending tasks count as needing an executor,
// even if they are waiting for a nearer slot. There is no surplus while the cluster manager is out of
// reach, or before the first offers.
func (a *ExecutorAllocationManager) surplus() int {
	if d := a.driver; d.managerErr == nil && !d.warmUp.Pending() {
		return len(a.live) - max(a.config.Min, a.needed(d.tasks.Demand()))
	}
	return 0
}

// idleFor returns how long an executor had been idle at the given time. That is zero or less if the
// executor is gone, or has run a task since.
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
