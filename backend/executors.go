package backend

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// lossReasonWait is how long the driver waits to hear why a disconnected executor is gone. The reason
// decides whether the executor's tasks count as failed.
const lossReasonWait = 5 * time.Second

type executorData struct {
	executor.RegisterExecutor
	ref actors.Ref
	// lossTimeout is pending while the executor is disconnected, and the reason is not yet known.
	lossTimeout *actors.Timer
	draining    bool
}

func (d *DriverEndpoint) onRegisterExecutor(ctx actors.Context, m executor.RegisterExecutor) {
	if reason := d.whyRefused(m); reason != "" {
		ctx.Reply(executor.RegisterExecutorFailed{Reason: reason})
		return
	}
	e := &executorData{RegisterExecutor: m, ref: ctx.Sender()}
	d.executors[m.Executor], d.byRef[e.ref] = e, e
	ctx.Publish(ExecutorAdded{
		Executor: m.Executor, Host: m.Host, Rack: m.Rack, Cores: m.Cores, Slots: d.config.Slots(m.Cores, m.Resources), Resources: m.Resources,
		Address: m.Address, Keeper: m.Keeper, ShuffleService: m.ShuffleStore != "", App: m.Keeper.App, Log: m.Log,
	})
	d.joinStore(ctx, e)
	ctx.Reply(executor.RegisteredExecutor{})
}

func (d *DriverEndpoint) whyRefused(m executor.RegisterExecutor) string {
	switch _, gone := d.gone[m.Executor]; {
	case gone || d.executors[m.Executor] != nil:
		return fmt.Sprintf("the id %d has been used", m.Executor)
	case d.config.Slots(m.Cores, m.Resources) == 0:
		return "it has too few cores or resources for one task"
	case !d.tasks.AdmitWorker(m.Host): // last, since admitting may lift an exclusion
		return fmt.Sprintf("failures have excluded %s", m.Host)
	}
	return ""
}

func (d *DriverEndpoint) onLaunchedExecutor(ctx actors.Context) {
	e := d.byRef[ctx.Sender()]
	if e == nil || e.draining {
		return
	}
	d.tasks.AddExecutor(taskscheduler.Executor{Location: e.Location, Output: e.output(), Worker: e.Host, Rack: e.Rack, Cores: e.Cores, Resources: e.Resources})
	d.allocation.executorAdded(ctx, e.Executor, d.config.Slots(e.Cores, e.Resources))
	if d.cores += e.Cores; d.cores >= d.config.MinCores {
		d.warmUp.Cancel()
	}
	d.restartMoves(ctx, nil)
	d.revive(ctx)
}

func (d *DriverEndpoint) onDisconnected(ctx actors.Context, m rpcenv.Disconnected) {
	if s := d.storeByRef[m.Peer]; s != nil {
		d.removeStore(ctx, s, m.Err.Error())
		return
	}
	e := d.byRef[m.Peer]
	if e == nil {
		return
	}
	loss := abandonExecutor{Executor: e.Executor, Reason: m.Err.Error(), AppsFault: true}
	if errors.Is(m.Err, rpcenv.ErrSilent) {
		// The silence began a time-out ago. The margin is for a task that froze the executor before the next heartbeat.
		d.tasks.NoteSilence(e.Executor, ctx.Now().Add(-d.linkTimeout/2))
		d.abandon(ctx, loss)
		return
	}
	d.tasks.Close(e.Executor)
	e.lossTimeout = ctx.After(cmp.Or(d.config.AccountWait, lossReasonWait), loss)
	d.revive(ctx) // for the tasks that were waiting for a slot on this executor
}

func (d *DriverEndpoint) abandon(ctx actors.Context, m abandonExecutor) {
	if m.AppsFault && !d.tasks.Idle(m.Executor) {
		d.unexplained[m.Executor] = true
	}
	ctx.Send(d.manager, ReplaceExecutor{Executor: m.Executor})
	d.removeExecutor(ctx, RemoveExecutor(m))
}

// onRemoveExecutor also takes the cluster manager's late account of an executor that the driver has
// given up. Silence does not tell a frozen process from a lost machine, and only the first is the
// fault of the tasks.
func (d *DriverEndpoint) onRemoveExecutor(ctx actors.Context, m RemoveExecutor) {
	if d.unexplained[m.Executor] && !m.AppsFault {
		d.tasks.ExcuseLoss(m.Executor)
		ctx.Send(scheduler, dagscheduler.LossExcused{Executor: m.Executor})
	}
	delete(d.unexplained, m.Executor)
	d.removeExecutor(ctx, m)
}

func (d *DriverEndpoint) onDecommission(ctx actors.Context, m DecommissionExecutor) {
	switch e := d.executors[m.Executor]; {
	case e == nil:
		d.gone[m.Executor] = struct{}{}
	case !e.draining:
		e.draining = true
		d.tasks.Close(m.Executor)
		d.allocation.executorGone(m.Executor)
		ctx.Publish(ExecutorDecommissioned(m))
		d.reportDraining(ctx, e)
		d.revive(ctx)
	}
}

// onPodEnding stops an executor that the driver has given up already, which has nothing to drain.
func (d *DriverEndpoint) onPodEnding(ctx actors.Context) {
	if e := d.byRef[ctx.Sender()]; e != nil {
		d.onDecommission(ctx, DecommissionExecutor{Executor: e.Executor})
	} else {
		ctx.Reply(executor.StopExecutor{})
	}
}

// reportDraining lets the DAGScheduler decide when a draining executor can go. Only the DAGScheduler
// knows whether the executor's map output is still to be read.
func (d *DriverEndpoint) reportDraining(ctx actors.Context, e *executorData) {
	if !e.draining {
		return
	}
	m := dagscheduler.ExecutorDraining{Executor: e.Executor, Idle: d.tasks.Idle(e.Executor)}
	if d.stores[e.ShuffleStore] != nil {
		m.Store = e.ShuffleStore
	}
	ctx.Send(scheduler, m)
}

func (d *DriverEndpoint) removeExecutor(ctx actors.Context, m RemoveExecutor) {
	d.gone[m.Executor] = struct{}{}
	e := d.executors[m.Executor]
	if e == nil {
		return
	}
	ctx.Send(e.ref, executor.StopExecutor{})
	rpcenv.Disconnect(ctx, e.ref)

	failure := &task.Failure{Kind: task.ExecutorTaken, Message: fmt.Sprintf("lost executor %d on %s: %s", m.Executor, e.Host, m.Reason)}
	if e.draining {
		ctx.Log().Info().Msg(failure.Message)
	} else if ctx.Log().Warn().Msg(failure.Message); m.AppsFault {
		failure.Kind = task.ExecutorLost
	}
	d.forget(ctx, ExecutorRemoved{Executor: m.Executor, Reason: m.Reason, Excluded: m.Excluded}, failure)
	d.failIfNoExecutorPossible(ctx)
}

// release drops an idle executor, and leaves it to the cluster manager to end the process. If the
// executor stopped by itself, the manager might hear of the exit before it hears of the lower total,
// and start a replacement.
func (d *DriverEndpoint) release(ctx actors.Context, id task.ExecutorID, reason string) {
	d.gone[id] = struct{}{}
	ctx.Log().Info().Msgf("released executor %d: %s", id, reason)
	d.forget(ctx, ExecutorRemoved{Executor: id, Reason: reason, Released: true}, nil)
}

// forget drops all state about an executor. Any tasks that were running there end with failure.
func (d *DriverEndpoint) forget(ctx actors.Context, m ExecutorRemoved, failure *task.Failure) {
	e := d.executors[m.Executor]
	e.lossTimeout.Cancel()
	ctx.Publish(m)
	ctx.Send(scheduler, dagscheduler.ExecutorLost{Executor: m.Executor, Released: m.Released})
	d.tasks.RemoveExecutor(m.Executor, failure)
	d.leaveStore(ctx, e)
	d.allocation.executorGone(m.Executor)
	d.blocks.Forget(e.Address)
	delete(d.executors, m.Executor)
	delete(d.byRef, e.ref)
	d.restartMoves(ctx, e)
	d.revive(ctx)
}

// onManagerAttached sends the manager the current total of executors, which a job may have raised
// already.
func (d *DriverEndpoint) onManagerAttached(ctx actors.Context) {
	d.manager, d.managerErr = ctx.Sender(), nil
	d.allocation.tellManager(ctx)
}

func (d *DriverEndpoint) onManagerUnreachable(ctx actors.Context, m ManagerUnreachable) {
	d.managerErr = m.Err
	d.failIfNoExecutorPossible(ctx)
}

// failIfNoExecutorPossible ends an application that has no executor and cannot reach its cluster
// manager. Under dynamic allocation it is normal to have none, so the application fails only when
// tasks are waiting.
func (d *DriverEndpoint) failIfNoExecutorPossible(ctx actors.Context) {
	if d.managerErr != nil && len(d.executors) == 0 && (d.allocation == nil || d.tasks.Demand().Backlog()) {
		ctx.Send(scheduler, dagscheduler.ApplicationEnded{Err: fmt.Errorf("%w, and %w", taskscheduler.ErrNoExecutor, d.managerErr)})
	}
}

func (d *DriverEndpoint) tellExecutors(ctx actors.Context, msg any) {
	for _, id := range slices.Sorted(maps.Keys(d.executors)) {
		ctx.Send(d.executors[id].ref, msg)
	}
}
