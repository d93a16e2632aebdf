package backend

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// EndpointConfig describes a DriverEndpoint.
type EndpointConfig struct {
	taskscheduler.Config
	// No task starts until executors with a total of MinCores have registered, or MaxWarmUp has
	// passed.
	MinCores  int
	MaxWarmUp time.Duration
	// AccountWait is how long to wait for the cluster manager to say why a disconnected executor is
	// gone. Zero means 5 seconds.
	AccountWait time.Duration
	// MaxDirect is the blocks.Config.MaxDirect of the driver, and also applies to the plan of a task
	// set. With zero, the plan always travels in a LaunchTask.
	MaxDirect int64
	// Allocation is nil if the application keeps all the executors that it can get.
	Allocation *Allocation
	// ShuffleService says that workers were asked to serve map output, so a refusal is worth a warning.
	ShuffleService bool
}

// DriverEndpoint is the actor between the DAGScheduler and the executors.
type DriverEndpoint struct {
	config EndpointConfig
	// linkTimeout is how long an executor may be silent.
	linkTimeout time.Duration
	blocks      *blocks.Manager
	tasks       *taskscheduler.TaskScheduler
	// reviving says that a ReviveOffers is in the mailbox already.
	reviving bool
	// warmUp is pending while tasks wait for the first executors. reoffer is pending while a task has
	// declined a slot, and speculation while a running task could turn out slow.
	warmUp, reoffer, speculation *actors.Timer
	// cores is the total of all executors that have ever been ready.
	cores int

	executors map[task.ExecutorID]*executorData
	byRef     map[actors.Ref]*executorData
	// gone holds the executor ids that may not register any more, so that no id is used twice.
	gone map[task.ExecutorID]struct{}
	// unexplained holds the executors that were given up with tasks running, before the cluster
	// manager said why they are gone.
	unexplained map[task.ExecutorID]bool

	// stores is keyed by name, and storeByRef by the link to the worker.
	stores          map[string]*shuffleStore
	storeByRef      map[actors.Ref]*shuffleStore
	warnedOfNoStore bool

	moves moves

	allocation *ExecutorAllocationManager
	manager    actors.Ref
	// managerErr is why the cluster manager cannot be reached, or nil.
	managerErr error
}

// NewDriverEndpoint returns the actor. It fetches large results through blocks.
func NewDriverEndpoint(config EndpointConfig, blocks *blocks.Manager) *DriverEndpoint {
	return &DriverEndpoint{
		config: config, linkTimeout: rpcenv.DefaultTimeout, blocks: blocks, executors: map[task.ExecutorID]*executorData{},
		byRef: map[actors.Ref]*executorData{}, gone: map[task.ExecutorID]struct{}{}, unexplained: map[task.ExecutorID]bool{},
		stores: map[string]*shuffleStore{}, storeByRef: map[actors.Ref]*shuffleStore{},
		moves: moves{unfinished: map[int]*move{}, shuffles: map[task.ShuffleID]bool{}},
	}
}

// Receive implements actors.Actor.
func (d *DriverEndpoint) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case actors.Started:
		d.start(ctx)
	case dagscheduler.SubmitTasks:
		d.onSubmitTasks(ctx, m)
	case dagscheduler.CancelTasks:
		d.tasks.Cancel(m.Stage, m.Reason)
	case dagscheduler.PartitionCompleted:
		d.tasks.MarkCompleted(m.Set, m.Partition)
	case ReviveOffers:
		d.makeOffers(ctx)
	case checkSpeculation:
		d.speculate(ctx)
	case executor.StatusUpdate:
		d.onStatusUpdate(ctx, m)
	case resultFetched:
		d.onResultFetched(ctx, m)
	case executor.RegisterExecutor:
		d.onRegisterExecutor(ctx, m)
	case executor.LaunchedExecutor:
		d.onLaunchedExecutor(ctx)
	case executor.RemoveBlocks:
		d.onRemoveBlocks(ctx, m)
	case rpcenv.Disconnected:
		d.onDisconnected(ctx, m)
	case RemoveExecutor:
		d.onRemoveExecutor(ctx, m)
	case abandonExecutor:
		d.abandon(ctx, m)
	case DecommissionExecutor:
		d.onDecommission(ctx, m)
	case executor.Decommission:
		d.onPodEnding(ctx)
	case dagscheduler.MoveOutputs:
		d.onMoveOutputs(ctx, m)
	case executor.BlocksMoved:
		d.onBlocksMoved(ctx, m)
	case dagscheduler.ExecutorUnneeded:
		d.removeExecutor(ctx, RemoveExecutor{Executor: m.Executor, Reason: "its worker has drained"})
	case standalone.ShuffleServiceDraining:
		d.onStoreDraining(ctx)
	case dagscheduler.StoreUnneeded:
		d.onStoreUnneeded(ctx, m)
	case checkBacklog:
		d.allocation.onCheckBacklog(ctx)
	case checkIdle:
		d.allocation.onCheckIdle(ctx)
	case dagscheduler.ExecutorsSpared:
		d.allocation.onSpared(ctx, m)
	case ManagerAttached:
		d.onManagerAttached(ctx)
	case ManagerUnreachable:
		d.onManagerUnreachable(ctx, m)
	case ApplicationDead:
		ctx.Send(scheduler, dagscheduler.ApplicationEnded(m))
	case dagscheduler.CountLeftovers:
		ctx.Reply(dagscheduler.Leftovers(d.tasks.Leftovers()))
	case actors.Stopped:
		d.tellExecutors(ctx, executor.StopExecutor{})
	}
}

func (d *DriverEndpoint) start(ctx actors.Context) {
	d.tasks = taskscheduler.New(d.config.Config, outbox{d, ctx})
	d.allocation = newAllocationManager(d)
	if d.config.MinCores > 0 {
		d.warmUp = ctx.After(d.config.MaxWarmUp, ReviveOffers{})
	}
}

func (d *DriverEndpoint) onSubmitTasks(ctx actors.Context, m dagscheduler.SubmitTasks) {
	d.tasks.Submit(m.Set)
	d.revive(ctx)
	d.failIfNoExecutorPossible(ctx)
}

func (d *DriverEndpoint) revive(ctx actors.Context) {
	if !d.reviving {
		d.reviving = true
		ctx.Send(ctx.Self(), ReviveOffers{})
	}
}

func (d *DriverEndpoint) makeOffers(ctx actors.Context) {
	if d.reviving = false; !d.warmUp.Pending() {
		d.tasks.OfferAll(ctx.Rand())
		d.setTimers(ctx)
	}
}

// setTimers starts the timers that are needed. An idle application has none running.
func (d *DriverEndpoint) setTimers(ctx actors.Context) {
	if !d.reoffer.Pending() {
		if wait, worthIt := d.tasks.ReviveIn(); worthIt {
			d.reoffer = ctx.After(wait, ReviveOffers{})
		}
	}
	if !d.speculation.Pending() && d.tasks.Speculating() {
		d.speculation = ctx.After(d.config.Speculation.Interval, checkSpeculation{})
	}
	d.allocation.watchBacklog(ctx)
}

func (d *DriverEndpoint) speculate(ctx actors.Context) {
	if d.tasks.Speculate() {
		d.tasks.OfferAll(ctx.Rand())
	}
	d.setTimers(ctx)
}

func (d *DriverEndpoint) onStatusUpdate(ctx actors.Context, m executor.StatusUpdate) {
	e := d.byRef[ctx.Sender()]
	if e == nil {
		return
	}
	switch {
	case m.Failure == nil && !d.tasks.Admit(m.Task, outcome(m)):
		if !m.Result.Inline() {
			ctx.Send(e.ref, executor.RemoveBlocks{Groups: executor.ResultBlocks(m.Task)})
		}
	case m.Result.Inline():
		d.finish(ctx, m)
	default:
		d.fetchResult(ctx, e.Location, m)
	}
	d.tasks.Offer(e.Executor)
	d.setTimers(ctx)
	d.taskEnded(ctx, e)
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
			m.status.Failure.Unreachable = errors.Is(m.err, blocks.ErrUnreachable)
		}
		d.finish(ctx, m.status)
		d.taskEnded(ctx, e)
	}
}

func (d *DriverEndpoint) taskEnded(ctx actors.Context, e *executorData) {
	d.allocation.taskEnded(ctx, e.Executor)
	d.reportDraining(ctx, e)
	if s := d.stores[e.ShuffleStore]; s != nil {
		s.reportDraining(ctx)
	}
}

func (d *DriverEndpoint) finish(ctx actors.Context, m executor.StatusUpdate) {
	if d.tasks.Finish(m.Task, outcome(m)) {
		ctx.Log().Info().Msgf("partition %d of stage %s will run again: %v", m.Partition, m.Set, m.Failure)
		d.revive(ctx)
	}
}

func outcome(m executor.StatusUpdate) taskscheduler.Outcome {
	return taskscheduler.Outcome{Failure: m.Failure, Result: m.Result, Metrics: m.Metrics, Effects: m.Effects}
}
