package backend

import (
	"fmt"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
)

// outbox turns the TaskScheduler's decisions into messages.
type outbox struct {
	d   *DriverEndpoint
	ctx actors.Context
}

func (o outbox) Now() time.Time { return o.ctx.Now() }

func (o outbox) Launch(how taskscheduler.Launched, t task.Description) {
	o.ctx.Publish(TaskStart{how})
	e := o.d.executors[how.Executor]
	if t.Plan != nil && e.Address != o.d.blocks.Address() && o.sharePlan(t.Set, t.Plan) {
		t.Plan, t.PlanIsShared = nil, true
	}
	o.ctx.Send(e.ref, executor.LaunchTask{Task: t})
}

// sharePlan makes a block of a plan that is too large to send to every executor, and reports whether
// it has. A driver with executors on other nodes keeps its blocks in memory, so this is no I/O.
func (o outbox) sharePlan(set task.StageAttempt, plan []byte) bool {
	store, id := o.d.blocks, executor.PlanBlock(set)
	if o.d.config.MaxDirect == 0 || store.SendsDirectly(int64(len(plan)), len(o.d.executors)) {
		return false
	}
	return store.Has(id) || store.PutFrames(id, slices.Collect(slices.Chunk(plan, blocks.FrameSize))) == nil
}

func (o outbox) Retired(set task.StageAttempt) {
	if id := executor.PlanBlock(set); o.d.config.MaxDirect > 0 && o.d.blocks.Has(id) {
		o.d.blocks.RemoveGroup(id.Group)
	}
}

func (o outbox) Kill(at task.ExecutorID, id task.ID, reason string) {
	o.ctx.Send(o.d.executors[at].ref, executor.KillTask{Task: id, Reason: reason})
}

func (o outbox) Forget(at task.ExecutorID, set task.StageAttempt) {
	o.ctx.Send(o.d.executors[at].ref, executor.ForgetTaskSet{Set: set})
}

func (o outbox) Replace(id task.ExecutorID, reason string) {
	o.ctx.Send(o.ctx.Self(), abandonExecutor{Executor: id, Reason: reason, Excluded: true})
}

func (o outbox) CanGrow() bool { return o.d.allocation.canGrow() }

func (o outbox) Excluded(e taskscheduler.Excluded) {
	who, scope := fmt.Sprint("executor ", e.Executor), "this application"
	if e.Worker != "" {
		who = e.Worker
	}
	if e.Set != "" {
		scope = "stage " + e.Set
	}
	o.ctx.Log().Warn().Msgf("failures have excluded %s from %s", who, scope)
	o.ctx.Publish(ExecutorExcluded{e})
}

func (o outbox) DiskFull(worker string, pause time.Duration) {
	o.ctx.Log().Warn().Msgf("the scratch disk of %s is full, so other workers take its tasks for %v", worker, pause)
}

func (o outbox) Completed(m dagscheduler.CompletionEvent) { o.ctx.Send(scheduler, m) }
func (o outbox) Resubmitted(m dagscheduler.Resubmitted)   { o.ctx.Send(scheduler, m) }
func (o outbox) Failed(m dagscheduler.TaskSetFailed)      { o.ctx.Send(scheduler, m) }
