package backend

import (
	"fmt"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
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
	o.ctx.Send(o.d.executors[how.Executor].ref, executor.LaunchTask{Task: t})
}

func (o outbox) Kill(at task.ExecutorID, id task.ID, reason string) {
	o.ctx.Send(o.d.executors[at].ref, executor.KillTask{Task: id, Reason: reason})
}

func (o outbox) Forget(at task.ExecutorID, set task.StageAttempt) {
	o.ctx.Send(o.d.executors[at].ref, executor.ForgetTaskSet{Set: set})
}

func (o outbox) Replace(id task.ExecutorID, reason string) {
	o.ctx.Send(o.ctx.Self(), abandonExecutor{Executor: id, Reason: reason})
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

func (o outbox) Completed(m dagscheduler.CompletionEvent) { o.ctx.Send(scheduler, m) }
func (o outbox) Resubmitted(m dagscheduler.Resubmitted)   { o.ctx.Send(scheduler, m) }
func (o outbox) Failed(m dagscheduler.TaskSetFailed)      { o.ctx.Send(scheduler, m) }
