package backend

import (
	"context"
	"fmt"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/taskscheduler"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// DriverEndpoint is the actor between the DAGScheduler and the executors.
type DriverEndpoint struct {
	config taskscheduler.Config
	blocks *blocks.Manager
	tasks  *taskscheduler.TaskScheduler
	// reviving says that a ReviveOffers is in the mailbox already.
	reviving bool
	// localityWait is pending while some task waits for a particular executor.
	localityWait *actors.Timer

	executors map[task.ExecutorID]*executorData
	byRef     map[actors.Ref]*executorData
	// gone holds the ids that may never register, so no id has two lives.
	gone map[task.ExecutorID]struct{}

	manager actors.Ref
	// stranded is why the manager cannot be reached, or nil.
	stranded error
}

// NewDriverEndpoint returns the actor. It fetches large results through blocks.
func NewDriverEndpoint(config taskscheduler.Config, blocks *blocks.Manager) *DriverEndpoint {
	return &DriverEndpoint{
		config: config, blocks: blocks, executors: map[task.ExecutorID]*executorData{},
		byRef: map[actors.Ref]*executorData{}, gone: map[task.ExecutorID]struct{}{},
	}
}

// Receive implements actors.Actor.
func (d *DriverEndpoint) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case actors.Started:
		d.tasks = taskscheduler.New(d.config, outbox{d, ctx})
	case dagscheduler.SubmitTasks:
		d.onSubmitTasks(ctx, m)
	case dagscheduler.CancelTasks:
		d.tasks.Cancel(m.Stage, m.Reason)
	case dagscheduler.PartitionCompleted:
		d.tasks.MarkCompleted(m.Set, m.Partition)
	case ReviveOffers:
		d.makeOffers(ctx)
	case localityWaitPassed:
		d.onLocalityWaitPassed(ctx)
	case executor.StatusUpdate:
		d.onStatusUpdate(ctx, m)
	case resultFetched:
		d.onResultFetched(ctx, m)
	case executor.RegisterExecutor:
		d.onRegisterExecutor(ctx, m)
	case executor.LaunchedExecutor:
		d.onLaunchedExecutor(ctx)
	case executor.RemoveBlocks:
		d.tellExecutors(ctx, m)
	case rpcenv.Disconnected:
		d.onDisconnected(ctx, m)
	case RemoveExecutor:
		d.removeExecutor(ctx, m)
	case accountOverdue:
		d.giveUp(ctx, m.executor, m.reason)
	case ManagerAttached:
		d.manager, d.stranded = ctx.Sender(), nil
	case ManagerUnreachable:
		d.onManagerUnreachable(ctx, m)
	case ApplicationDead:
		ctx.Send(scheduler, dagscheduler.ApplicationEnded(m))
	case actors.Stopped:
		d.tellExecutors(ctx, executor.StopExecutor{})
	}
}

func (d *DriverEndpoint) onSubmitTasks(ctx actors.Context, m dagscheduler.SubmitTasks) {
	d.tasks.Submit(m.Set)
	d.revive(ctx)
}

func (d *DriverEndpoint) revive(ctx actors.Context) {
	if !d.reviving {
		d.reviving = true
		ctx.Send(ctx.Self(), ReviveOffers{})
	}
}

func (d *DriverEndpoint) makeOffers(ctx actors.Context) {
	d.reviving = false
	d.tasks.OfferAll(ctx.Rand())
	if !d.localityWait.Pending() && d.tasks.Choosy() {
		d.localityWait = ctx.After(d.config.LocalityWait, localityWaitPassed{})
	}
}

func (d *DriverEndpoint) onLocalityWaitPassed(ctx actors.Context) {
	d.tasks.LocalityWaitPassed()
	d.makeOffers(ctx)
}

func (d *DriverEndpoint) onStatusUpdate(ctx actors.Context, m executor.StatusUpdate) {
	e := d.byRef[ctx.Sender()]
	if e == nil {
		return
	}
	switch {
	case m.Failure == nil && !d.tasks.Admit(m.Task, m.Result.Size):
		ctx.Send(e.ref, executor.RemoveBlocks{Groups: executor.ResultBlocks(m.Task)})
	case m.Result.Inline():
		d.finish(ctx, m)
	default:
		d.fetchResult(ctx, e.Location, m)
	}
	d.tasks.Offer(e.Executor)
}

func (d *DriverEndpoint) fetchResult(ctx actors.Context, at task.Location, m executor.StatusUpdate) {
	manager := d.blocks
	ctx.Go(func(work context.Context) any {
		var err error
		m.Result.Value, err = manager.Get(work, at.Address, executor.ResultBlock(m.Task), 0)
		return resultFetched{at.Executor, m, err}
	})
}

func (d *DriverEndpoint) onResultFetched(ctx actors.Context, m resultFetched) {
	if e := d.executors[m.from]; e != nil {
		ctx.Send(e.ref, executor.RemoveBlocks{Groups: executor.ResultBlocks(m.status.Task)})
		if m.err != nil {
			m.status.Failure = &task.Failure{Kind: task.Errored, Message: fmt.Sprintf("the driver cannot fetch the result from %s: %v", e.Address, m.err)}
		}
		d.finish(ctx, m.status)
	}
}

func (d *DriverEndpoint) finish(ctx actors.Context, m executor.StatusUpdate) {
	if d.tasks.Finish(m.Task, taskscheduler.Outcome{Failure: m.Failure, Value: m.Result.Value, Metrics: m.Metrics, Effects: m.Effects}) {
		ctx.Log().Info().Msgf("partition %d of stage %s will run again: %v", m.Partition, m.Set, m.Failure)
		d.revive(ctx)
	}
}

// outbox turns the TaskScheduler's decisions into messages.
type outbox struct {
	d   *DriverEndpoint
	ctx actors.Context
}

func (o outbox) Launch(info dagscheduler.TaskInfo, t task.Description) {
	o.ctx.Publish(TaskStart{info})
	o.ctx.Send(o.d.executors[info.Executor].ref, executor.LaunchTask{Task: t})
}

func (o outbox) Kill(at task.ExecutorID, id task.ID, reason string) {
	o.ctx.Send(o.d.executors[at].ref, executor.KillTask{Task: id, Reason: reason})
}

func (o outbox) Forget(at task.ExecutorID, set task.StageAttempt) {
	o.ctx.Send(o.d.executors[at].ref, executor.ForgetTaskSet{Set: set})
}

func (o outbox) Completed(m dagscheduler.CompletionEvent) { o.ctx.Send(scheduler, m) }
func (o outbox) Resubmitted(m dagscheduler.Resubmitted)   { o.ctx.Send(scheduler, m) }
func (o outbox) Failed(m dagscheduler.TaskSetFailed)      { o.ctx.Send(scheduler, m) }
