package standalone

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rpcenv"
)

const (
	// outliveMaster is how long a worker waits for a master that it once had.
	outliveMaster = 10 * time.Minute
	// startWithin is how long a process has to register with its driver.
	startWithin = 20 * time.Second
)

// Launcher starts executors for a Worker.
type Launcher interface {
	// Launch must not block. It sends the calling actor ProcessStarted if it gets
	// that far, and always ProcessExited. The executor ends when kill is called
	// or the actor stops.
	Launch(ctx actors.Context, identity executor.Identity, app ApplicationDescription) (kill func())
}

// WorkerConfig describes a Worker.
type WorkerConfig struct {
	// Description's ID is made up if it is empty.
	Description WorkerDescription
	Masters     []string
	Launcher    Launcher
}

// Worker is the actor that runs executors on one machine. They keep running
// while it has no master.
type Worker struct {
	registration
	config    WorkerConfig
	executors map[ExecutorKey]*process
	// hadMaster says that some registration has succeeded.
	hadMaster bool
	masterUI  string
	draining  bool
	// drivers holds, by address, the links that a drain has opened.
	drivers map[string]actors.Ref
}

type process struct {
	ExecutorDescription
	driver, appName, appUI string
	kill                   func()
	// deadline is pending from the start of the process until it has registered.
	deadline *actors.Timer
	// verdict is why the worker killed it, which says more than its exit.
	verdict string
}

func (p *process) end(verdict string) {
	if !p.Killed {
		p.Killed, p.verdict = true, verdict
		p.kill()
	}
}

// NewWorker returns the actor, to be spawned as executor.WorkerEndpointName.
func NewWorker(config WorkerConfig) *Worker {
	w := &Worker{config: config, executors: map[ExecutorKey]*process{}, drivers: map[string]actors.Ref{}}
	w.registration = registration{masters: config.Masters, hello: func() any {
		hello := RegisterWorker{Worker: w.config.Description, Draining: w.draining}
		for _, key := range w.keys() {
			hello.Executors = append(hello.Executors, w.executors[key].ExecutorDescription)
		}
		return hello
	}}
	return w
}

// Receive implements actors.Actor.
func (w *Worker) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case actors.Started:
		w.start(ctx)
	case retryRegistration:
		w.onRetry(ctx)
	case RegisteredWorker:
		w.onRegistered(ctx, m)
	case RegisterWorkerFailed:
		w.onRefused(ctx, m)
	case MasterInStandby:
		w.turnAway(ctx, errStandby)
	case MasterChanged:
		w.onMasterChanged(ctx, m)
	case LaunchExecutor:
		w.onLaunchExecutor(ctx, m)
	case KillExecutor:
		w.onKillExecutor(ctx, m)
	case ProcessStarted:
		w.onProcessStarted(ctx, m)
	case executor.ExecutorRunning:
		w.onExecutorRunning(ctx, ExecutorKey(m))
	case startOverdue:
		w.onStartOverdue(m.key)
	case ProcessExited:
		w.onProcessExited(ctx, m)
	case Drain:
		w.onDrain(ctx, m)
	case drainOverdue:
		w.onDrainOverdue(m)
	case RequestWorkerStatus:
		ctx.Reply(w.status())
	case rpcenv.Disconnected:
		w.onLinkEnded(ctx, m)
	}
}

func (w *Worker) keys() []ExecutorKey {
	return slices.SortedFunc(maps.Keys(w.executors), ExecutorKey.compare)
}

func (w *Worker) start(ctx actors.Context) {
	if d := &w.config.Description; d.ID == "" {
		d.ID = fmt.Sprintf("worker-%s-%04x", d.Address, ctx.Rand().IntN(1<<16))
	}
	w.begin(ctx)
}

func (w *Worker) onRetry(ctx actors.Context) {
	patience := registerWithin
	if w.hadMaster {
		patience = outliveMaster
	}
	if w.waited(ctx) >= patience {
		w.fail(ctx, w.failure())
		return
	}
	w.try(ctx)
}

// onRefused tries again, because the worker that had this address may be dead
// without the master knowing yet.
func (w *Worker) onRefused(ctx actors.Context, m RegisterWorkerFailed) {
	w.turnAway(ctx, errors.New("refused: "+m.Reason))
}

func (w *Worker) onRegistered(ctx actors.Context, m RegisteredWorker) {
	if !w.accept(ctx, m.Term) {
		return
	}
	w.hadMaster, w.masterUI = true, m.UI
	ctx.Log().Info().Msgf("%s registered with the master at %s", w.config.Description.ID, w.master.Address)
	ctx.Publish(WorkerConnected{Connected: true})
}

func (w *Worker) onMasterChanged(ctx actors.Context, m MasterChanged) {
	if w.follow(ctx, m.Term) {
		ctx.Publish(WorkerConnected{})
	}
}

func (w *Worker) onLinkEnded(ctx actors.Context, m rpcenv.Disconnected) {
	if w.drivers[m.Peer.Address] == m.Peer {
		delete(w.drivers, m.Peer.Address)
	}
	if w.onDisconnected(ctx, m) {
		ctx.Publish(WorkerConnected{})
	} else if !w.hadMaster && w.shutOut() {
		w.fail(ctx, w.failure())
	}
}

func (w *Worker) fail(ctx actors.Context, err error) {
	ctx.Publish(WorkerFailed{Err: err})
	ctx.Stop()
}

func (w *Worker) onLaunchExecutor(ctx actors.Context, m LaunchExecutor) {
	if !w.fromMaster(ctx) {
		return
	}
	if w.draining { // the master has yet to hear
		w.tell(ctx, ExecutorStateChanged{ExecutorKey: m.ExecutorKey, Exit: &executor.Exit{Code: executor.ExitCannotStart, Reason: "its worker is draining"}})
		return
	}
	ctx.Log().Info().Msgf("starting executor %d of %s", m.Executor, m.App)
	d, app := w.config.Description, m.Application
	identity := executor.Identity{
		App: m.App, ID: m.Executor, Host: d.ID, Rack: d.Rack, Cores: m.Cores, Resources: m.Resources, Memory: app.ExecutorMemory,
		Driver: app.Driver, Worker: d.Address,
	}
	w.executors[m.ExecutorKey] = &process{
		ExecutorDescription: ExecutorDescription{ExecutorKey: m.ExecutorKey, Cores: m.Cores, Memory: app.ExecutorMemory, Resources: m.Resources},
		driver:              app.Driver, appName: app.Name, appUI: app.UI, kill: w.config.Launcher.Launch(ctx, identity, app),
	}
}

func (w *Worker) onKillExecutor(ctx actors.Context, m KillExecutor) {
	if p := w.executors[m.ExecutorKey]; p != nil && w.fromMaster(ctx) {
		p.end("")
	}
}

func (w *Worker) onProcessStarted(ctx actors.Context, m ProcessStarted) {
	if p := w.executors[m.ExecutorKey]; p != nil && !p.Running {
		p.deadline = ctx.After(startWithin, startOverdue{m.ExecutorKey})
	}
}

func (w *Worker) onExecutorRunning(ctx actors.Context, key ExecutorKey) {
	if p := w.executors[key]; p != nil {
		p.Running = true
		p.deadline.Cancel()
		w.tell(ctx, ExecutorStateChanged{ExecutorKey: key})
	}
}

func (w *Worker) onStartOverdue(key ExecutorKey) {
	w.executors[key].end(fmt.Sprintf("it did not register with the driver within %v: main must call rdd.Init or rdd.Main before anything slow", startWithin))
}

func (w *Worker) onProcessExited(ctx actors.Context, m ProcessExited) {
	p := w.executors[m.ExecutorKey]
	delete(w.executors, m.ExecutorKey)
	p.deadline.Cancel()
	m.Exit.Reason = cmp.Or(p.verdict, m.Exit.Reason)
	ctx.Log().Info().Msgf("executor %d of %s ended: %s", m.Executor, m.App, m.Exit.Reason)
	w.tell(ctx, ExecutorStateChanged{ExecutorKey: m.ExecutorKey, Exit: &m.Exit})
	if w.draining {
		w.tellDriver(ctx, p, ExecutorDrained{ExecutorKey: m.ExecutorKey, Reason: m.Exit.Reason})
	}
	w.stopIfDrained(ctx)
}
