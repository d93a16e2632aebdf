package backend

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// accountWait is how long the driver waits to hear why a disconnected executor
// is gone, which decides whether its tasks count as failed.
const accountWait = 5 * time.Second

type executorData struct {
	executor.RegisterExecutor
	ref actors.Ref
	// overdue is pending while the executor is disconnected.
	overdue *actors.Timer
}

func (d *DriverEndpoint) onRegisterExecutor(ctx actors.Context, m executor.RegisterExecutor) {
	if _, gone := d.gone[m.Executor]; gone || d.executors[m.Executor] != nil {
		ctx.Reply(executor.RegisterExecutorFailed{Reason: fmt.Sprintf("the id %d has been used", m.Executor)})
		return
	}
	e := &executorData{RegisterExecutor: m, ref: ctx.Sender()}
	d.executors[m.Executor], d.byRef[e.ref] = e, e
	ctx.Publish(ExecutorAdded{Executor: m.Executor, Host: m.Host, Cores: m.Cores})
	ctx.Reply(executor.RegisteredExecutor{})
}

func (d *DriverEndpoint) onLaunchedExecutor(ctx actors.Context) {
	if e := d.byRef[ctx.Sender()]; e != nil {
		d.tasks.AddExecutor(e.Location, e.Cores)
		d.revive(ctx)
	}
}

func (d *DriverEndpoint) onDisconnected(ctx actors.Context, m rpcenv.Disconnected) {
	e := d.byRef[m.Peer]
	switch {
	case e == nil:
	case errors.Is(m.Err, rpcenv.ErrSilent):
		d.giveUp(ctx, e.Executor, m.Err.Error())
	default:
		d.tasks.Suspend(e.Executor)
		e.overdue = ctx.After(accountWait, accountOverdue{e.Executor, m.Err.Error()})
	}
}

func (d *DriverEndpoint) giveUp(ctx actors.Context, id task.ExecutorID, reason string) {
	ctx.Send(d.manager, ReplaceExecutor{Executor: id})
	d.removeExecutor(ctx, RemoveExecutor{Executor: id, Reason: reason, AppsFault: true})
}

func (d *DriverEndpoint) removeExecutor(ctx actors.Context, m RemoveExecutor) {
	d.gone[m.Executor] = struct{}{}
	e := d.executors[m.Executor]
	if e == nil {
		return
	}
	e.overdue.Cancel()
	ctx.Send(e.ref, executor.StopExecutor{})
	rpcenv.Disconnect(ctx, e.ref)

	failure := &task.Failure{Kind: task.ExecutorTaken, Message: fmt.Sprintf("lost executor %d on %s: %s", m.Executor, e.Host, m.Reason)}
	if m.AppsFault {
		failure.Kind = task.ExecutorLost
	}
	ctx.Log().Warn().Msg(failure.Message)
	ctx.Publish(ExecutorRemoved{Executor: m.Executor, Reason: m.Reason})
	ctx.Send(scheduler, dagscheduler.ExecutorLost{Executor: m.Executor})
	d.tasks.RemoveExecutor(m.Executor, failure)
	delete(d.executors, m.Executor)
	delete(d.byRef, e.ref)
	d.revive(ctx)
	d.failIfStranded(ctx)
}

func (d *DriverEndpoint) onManagerUnreachable(ctx actors.Context, m ManagerUnreachable) {
	d.stranded = m.Err
	d.failIfStranded(ctx)
}

func (d *DriverEndpoint) failIfStranded(ctx actors.Context) {
	if d.stranded != nil && len(d.executors) == 0 {
		ctx.Send(scheduler, dagscheduler.ApplicationEnded{Err: fmt.Errorf("no executor is left, and %w", d.stranded)})
	}
}

func (d *DriverEndpoint) tellExecutors(ctx actors.Context, msg any) {
	for _, id := range slices.Sorted(maps.Keys(d.executors)) {
		ctx.Send(d.executors[id].ref, msg)
	}
}
