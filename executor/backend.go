package executor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// The exit codes of an executor that stops on purpose. The Go runtime exits with 2 on a crash.
const (
	ExitOK                = 0
	ExitRefused           = 51
	ExitCannotStart       = 53
	ExitLostPeer          = 56
	ExitDriverUnreachable = 57
	ExitSignalled         = 58
	ExitStuckTask         = 59
)

// Exit is why a Backend stopped.
type Exit struct {
	Code   int
	Reason string
}

// AppsFault reports whether the exit is the application's fault. If so, the tasks that were
// running count as failed.
func (e Exit) AppsFault() bool {
	return !slices.Contains([]int{ExitCannotStart, ExitLostPeer, ExitDriverUnreachable, ExitSignalled, ExitStuckTask}, e.Code)
}

// Identity is what the cluster manager tells an executor about itself.
type Identity struct {
	App  string
	ID   task.ExecutorID
	Host string
	// Rack is empty if the worker was not given a rack.
	Rack      string
	Cores     int
	Resources task.Resources
	// Memory is executor.memory, in bytes.
	Memory int64
	// Driver and Worker are the addresses of those processes. Worker is empty if the executor
	// has no worker.
	Driver, Worker string
	// ShuffleStore names the folder from which the worker serves the executor's map output. If it
	// is empty, the executor serves its own.
	ShuffleStore string
	// Log is the URL of the executor's log on its worker's pages, if the worker has any.
	Log string
}

// Backend is the ExecutorBackend actor. It never reconnects: once a link has ended, the driver
// treats all of the executor's data as lost.
type Backend struct {
	config         Config
	exited         func(Exit)
	exit           Exit
	driver, worker actors.Ref
	// executor is nil until the driver has accepted the registration.
	executor *Executor
	plans    map[task.StageAttempt]*lazyPlan
	running  map[task.ID]*runningTask
}

type runningTask struct {
	task.Description
	launched time.Time
	cancel   func()
	killed   *task.Failure
	overdue  *actors.Timer
}

// NewBackend returns the actor. It calls exited, which must not block, when it stops.
func NewBackend(config Config, exited func(Exit)) *Backend {
	return &Backend{config: config, exited: exited, plans: map[task.StageAttempt]*lazyPlan{}, running: map[task.ID]*runningTask{}}
}

// Receive implements actors.Actor.
func (b *Backend) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case actors.Started:
		b.register(ctx)
	case RegisteredExecutor:
		b.onRegistered(ctx)
	case RegisterExecutorFailed:
		b.stop(ctx, ExitRefused, "the driver refused the executor: "+m.Reason)
	case LaunchTask:
		b.launch(ctx, m.Task)
	case KillTask:
		b.kill(ctx, m)
	case killOverdue:
		b.reap(ctx, m.task)
	case taskFinished:
		b.report(ctx, m.status)
	case ForgetTaskSet:
		b.forgetPlan(ctx, m.Set)
	case RemoveBlocks:
		b.remove(ctx, m)
	case MoveBlocks:
		b.move(ctx, m)
	case moveFinished:
		ctx.Send(b.driver, m.outcome)
	case Decommission:
		ctx.Send(b.driver, m)
	case StopExecutor:
		b.stop(ctx, ExitOK, "stopped by the driver")
	case rpcenv.Disconnected:
		b.onDisconnected(ctx, m)
	case actors.Stopped:
		b.exited(b.exit)
	}
}

func (b *Backend) register(ctx actors.Context) {
	c := b.config
	if c.Worker != "" {
		b.worker = rpcenv.Connect(ctx, c.Worker, WorkerEndpointName)
	}
	b.driver = rpcenv.Connect(ctx, c.Driver, DriverEndpointName)
	ctx.Send(b.driver, RegisterExecutor{
		Location: task.Location{Executor: c.ID, Address: c.Blocks.Address()},
		Host:     c.Host, Rack: c.Rack, Cores: c.Cores, Resources: c.Resources, Keeper: Keeper{c.Worker, c.App}, ShuffleStore: c.ShuffleStore, Log: c.Log,
	})
}

func (b *Backend) onRegistered(ctx actors.Context) {
	b.executor = newExecutor(b.config)
	ctx.Send(b.driver, LaunchedExecutor{})
	if b.config.Worker != "" {
		ctx.Send(b.worker, ExecutorRunning{App: b.config.App, Executor: b.config.ID})
	}
}

func (b *Backend) launch(ctx actors.Context, d task.Description) {
	if d.Plan != nil || d.PlanIsShared {
		b.plans[d.Set] = &lazyPlan{encoded: d.Plan, isShared: d.PlanIsShared}
	}
	runner := &TaskRunner{executor: b.executor, description: d, plan: b.plans[d.Set]}
	b.running[d.ID] = &runningTask{
		Description: d,
		launched:    ctx.Now(),
		cancel:      ctx.Go(func(work context.Context) any { return taskFinished{runner.run(work)} }),
	}
}

func (b *Backend) forgetPlan(ctx actors.Context, set task.StageAttempt) {
	if p := b.plans[set]; p != nil && p.isShared {
		b.remove(ctx, RemoveBlocks{Groups: []blocks.Group{PlanBlock(set).Group}})
	}
	delete(b.plans, set)
}

// kill cancels a running task. It can ignore an unknown task, because the link keeps order, so
// a KillTask never arrives before its LaunchTask.
func (b *Backend) kill(ctx actors.Context, m KillTask) {
	t := b.running[m.Task]
	if t == nil || t.killed != nil {
		return
	}
	t.killed = &task.Failure{Kind: task.Killed, Message: m.Reason}
	if t.cancel(); b.config.KillTimeout > 0 {
		t.overdue = ctx.After(b.config.KillTimeout, killOverdue{m.Task})
	}
}

// reap frees the slot of a killed task that will not stop. Go cannot end a goroutine, so the
// executor's process exits. An executor inside the driver's process cannot exit, and leaves
// the task running.
func (b *Backend) reap(ctx actors.Context, id task.ID) {
	t := b.running[id]
	reason := fmt.Sprintf("partition %d of stage %d ignored its kill for %v (task.reaper.killTimeout)", t.Partition, t.Set.Stage, b.config.KillTimeout)
	if b.config.Driver != "" {
		b.stop(ctx, ExitStuckTask, reason)
		return
	}
	ctx.Log().Warn().Msg(reason + "; its core goes to other tasks")
	b.report(ctx, StatusUpdate{Task: id, Set: t.Set, Partition: t.Partition})
}

func (b *Backend) report(ctx actors.Context, status StatusUpdate) {
	t := b.running[status.Task]
	if (t == nil || t.killed != nil) && !status.Result.Inline() {
		b.remove(ctx, RemoveBlocks{Groups: ResultBlocks(status.Task)})
	}
	if t == nil { // reap has reported the task already
		return
	}
	delete(b.running, status.Task)
	t.overdue.Cancel()
	status.Metrics.RunTime = ctx.Now().Sub(t.launched)
	if t.killed != nil {
		status.Failure, status.Result = t.killed, task.Result{}
	}
	ctx.Send(b.driver, status)
}

func (b *Backend) remove(ctx actors.Context, m RemoveBlocks) {
	executor := b.executor
	ctx.Go(func(context.Context) any {
		executor.remove(m.Groups)
		return nil
	})
}

func (b *Backend) move(ctx actors.Context, m MoveBlocks) {
	manager := b.config.Blocks
	ctx.Go(func(work context.Context) any {
		address, n, err := manager.MoveToFallback(work, m.Move)
		if err != nil {
			return moveFinished{BlocksMoved{ID: m.ID, Error: truncate(err.Error())}}
		}
		return moveFinished{BlocksMoved{ID: m.ID, Blocks: n, Address: address}}
	})
}

func (b *Backend) onDisconnected(ctx actors.Context, m rpcenv.Disconnected) {
	switch {
	case m.Peer != b.driver:
		b.stop(ctx, ExitLostPeer, fmt.Sprintf("lost its worker at %s: %v", b.config.Worker, m.Err))
	case b.executor == nil:
		b.stop(ctx, ExitDriverUnreachable, fmt.Sprintf("cannot reach the driver at %s: %v", b.config.Driver, m.Err))
	default:
		b.stop(ctx, ExitLostPeer, fmt.Sprintf("lost the driver at %s: %v", b.config.Driver, m.Err))
	}
}

func (b *Backend) stop(ctx actors.Context, code int, reason string) {
	b.exit = Exit{code, reason}
	ctx.Stop()
}

// Leftovers returns the size of each table that should be empty when no job is running. It
// reads the actor's state, so it may be called only between two steps of a simulation.
func (b *Backend) Leftovers() map[string]int {
	if b.executor == nil {
		return nil
	}
	return map[string]int{
		"plans": len(b.plans), "running tasks": len(b.running), "bytes of task memory": int(b.executor.budget.Used() - b.executor.cache.Size()),
		"results": b.config.Blocks.Count(blocks.Result), "spills": b.config.Blocks.Count(blocks.Spill), "shared plans": b.config.Blocks.Count(blocks.Plan),
	}
}
