// Package worker is the actor that offers one machine to a standalone master, and runs
// executors there through a [standalone.Launcher].
package worker

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/registration"
	"github.com/vonk/vonk/backend/internal/standalone/shuffleservice"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rpcenv"
)

const (
	// reconnectWithin is how long a worker that has lost its master waits for another.
	reconnectWithin = 10 * time.Minute
	// startWithin is how long a process has to register with its driver.
	startWithin = 20 * time.Second
)

// Config describes a Worker.
type Config struct {
	// Description gets a random ID if it has none.
	Description standalone.WorkerDescription
	Masters     []string
	Launcher    standalone.Launcher
	// Drivers is nil if the worker launches no drivers.
	Drivers standalone.DriverLauncher
	// Shuffles is nil if the worker serves no map output. The Launcher opens its stores, and the
	// caller closes it after the worker has stopped.
	Shuffles *shuffleservice.Service
}

// Worker is the actor that runs executors on one machine. The executors keep running while the worker
// has no master.
type Worker struct {
	registration *registration.Registration
	config       Config
	executors    map[standalone.ExecutorKey]*process
	// hadMaster says that some registration has succeeded.
	hadMaster bool
	masterUI  string
	// overdue says that the drain has run out of time.
	draining, overdue bool
	stores            []*store
	// drivers holds the links to drivers that a drain has opened, by address.
	drivers map[string]actors.Ref
	// launched holds the drivers of submitted applications, and kept their files, by token.
	launched map[standalone.DriverKey]*driverProcess
	kept     map[string]*keptFiles
}

type process struct {
	standalone.ExecutorDescription
	driver, appName, appUI string
	kill                   func()
	// store is nil if the executor serves its own map output.
	store *store
	// deadline is pending from the start of the process until it has registered.
	deadline *actors.Timer
	// killReason is why the worker killed the process, which says more than the exit status does.
	killReason string
}

func (p *process) end(killReason string) {
	if !p.Killed {
		p.Killed, p.killReason = true, killReason
		p.kill()
	}
}

// New returns the actor, to be spawned as executor.WorkerEndpointName.
func New(config Config) *Worker {
	w := &Worker{config: config, executors: map[standalone.ExecutorKey]*process{}, drivers: map[string]actors.Ref{}}
	w.launched, w.kept = map[standalone.DriverKey]*driverProcess{}, map[string]*keptFiles{}
	if config.Drivers != nil {
		w.config.Description.Version = standalone.Version
	}
	w.registration = registration.New(config.Masters, retryRegistration{}, func() any {
		hello := standalone.RegisterWorker{Worker: w.config.Description, Draining: w.draining, Drivers: w.driverReports(), Kept: w.keptTokens()}
		for _, key := range w.keys() {
			hello.Executors = append(hello.Executors, w.executors[key].ExecutorDescription)
		}
		return hello
	})
	return w
}

// Receive implements actors.Actor.
func (w *Worker) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case actors.Started:
		w.start(ctx)
	case retryRegistration:
		w.onRetry(ctx)
	case standalone.RegisteredWorker:
		w.onRegistered(ctx, m)
	case standalone.RegisterWorkerFailed:
		w.onRefused(ctx, m)
	case standalone.MasterInStandby:
		w.registration.Reject(ctx, registration.ErrStandby)
	case standalone.MasterChanged:
		w.onMasterChanged(ctx, m)
	case standalone.LaunchExecutor:
		w.onLaunchExecutor(ctx, m)
	case standalone.KillExecutor:
		w.onKillExecutor(ctx, m)
	case standalone.ProcessStarted:
		w.onProcessStarted(ctx, m)
	case executor.ExecutorRunning:
		w.onExecutorRunning(ctx, standalone.ExecutorKey(m))
	case startOverdue:
		w.onStartOverdue(m.key)
	case standalone.ProcessExited:
		w.onProcessExited(ctx, m)
	case standalone.KeepFiles:
		w.onKeepFiles(ctx, m)
	case filesFetched:
		w.onFilesFetched(ctx, m)
	case standalone.ReleaseFiles:
		w.onReleaseFiles(ctx, m)
	case standalone.LaunchDriver:
		w.onLaunchDriver(ctx, m)
	case standalone.KillDriver:
		w.onKillDriver(ctx, m)
	case standalone.DriverExited:
		w.onDriverExited(ctx, m)
	case standalone.ForgetDriver:
		w.onForgetDriver(ctx, m)
	case Drain:
		w.onDrain(ctx, m)
	case drainOverdue:
		w.onDrainOverdue(ctx, m)
	case standalone.KeepShuffleFiles:
		w.onKeepShuffleFiles(ctx, m)
	case standalone.RemoveShuffleFiles:
		w.onRemoveShuffleFiles(ctx, m)
	case standalone.RequestWorkerStatus:
		ctx.Reply(w.status())
	case rpcenv.Disconnected:
		w.onLinkEnded(ctx, m)
	}
}

func (w *Worker) keys() []standalone.ExecutorKey {
	return slices.SortedFunc(maps.Keys(w.executors), standalone.ExecutorKey.Compare)
}

func (w *Worker) start(ctx actors.Context) {
	if d := &w.config.Description; d.ID == "" {
		d.ID = fmt.Sprintf("worker-%s-%04x", d.Address, ctx.Rand().IntN(1<<16))
	}
	w.registration.Begin(ctx)
}

func (w *Worker) onRetry(ctx actors.Context) {
	timeout := registration.Timeout
	if w.hadMaster {
		timeout = reconnectWithin
	}
	if w.registration.Waited(ctx) >= timeout {
		w.fail(ctx, w.registration.Failure())
		return
	}
	w.registration.Try(ctx)
}

// onRefused leaves the worker to try again: the previous worker at this address may be dead without
// the master knowing yet.
func (w *Worker) onRefused(ctx actors.Context, m standalone.RegisterWorkerFailed) {
	w.registration.Reject(ctx, errors.New("refused: "+m.Reason))
}

func (w *Worker) onRegistered(ctx actors.Context, m standalone.RegisteredWorker) {
	if !w.registration.Accept(ctx, m.Term) {
		return
	}
	w.hadMaster, w.masterUI = true, m.UI
	ctx.Log().Info().Msgf("%s registered with the master at %s", w.config.Description.ID, w.registration.Master())
	ctx.Publish(standalone.WorkerConnected{Connected: true})
}

func (w *Worker) onMasterChanged(ctx actors.Context, m standalone.MasterChanged) {
	if w.registration.Follow(ctx, m.Term) {
		ctx.Publish(standalone.WorkerConnected{})
	}
}

func (w *Worker) onLinkEnded(ctx actors.Context, m rpcenv.Disconnected) {
	if s := w.storeKeptBy(m.Peer); s != nil {
		w.writeOff(ctx, s)
		return
	}
	if w.drivers[m.Peer.Address] == m.Peer {
		delete(w.drivers, m.Peer.Address)
	}
	if w.registration.OnDisconnected(ctx, m) {
		ctx.Publish(standalone.WorkerConnected{})
	} else if !w.hadMaster && w.registration.WrongSecret() {
		w.fail(ctx, w.registration.Failure())
	}
}

func (w *Worker) fail(ctx actors.Context, err error) {
	ctx.Publish(standalone.WorkerFailed{Err: err})
	ctx.Stop()
}

func (w *Worker) onLaunchExecutor(ctx actors.Context, m standalone.LaunchExecutor) {
	if !w.registration.FromMaster(ctx) {
		return
	}
	if w.draining { // the master has yet to hear of the drain
		w.registration.Tell(ctx, standalone.ExecutorStateChanged{ExecutorKey: m.ExecutorKey, Exit: &executor.Exit{Code: executor.ExitCannotStart, Reason: "its worker is draining"}})
		return
	}
	ctx.Log().Info().Msgf("starting executor %d of %s", m.Executor, m.App)
	d, app := w.config.Description, m.Application
	identity := executor.Identity{
		App: m.App, ID: m.Executor, Host: d.ID, Rack: d.Rack, Cores: m.Cores, Resources: m.Resources, Memory: app.ExecutorMemory,
		Driver: app.Driver, Worker: d.Address, Log: m.LogURL(d.UI),
	}
	store := w.joinStore(ctx, m)
	if store != nil {
		identity.ShuffleStore = store.name
	}
	w.executors[m.ExecutorKey] = &process{
		ExecutorDescription: standalone.ExecutorDescription{ExecutorKey: m.ExecutorKey, Cores: m.Cores, Memory: app.ExecutorMemory, Resources: m.Resources},
		driver:              app.Driver, appName: app.Name, appUI: app.UI, store: store, kill: w.config.Launcher.Launch(ctx, identity, app),
	}
}

func (w *Worker) onKillExecutor(ctx actors.Context, m standalone.KillExecutor) {
	if p := w.executors[m.ExecutorKey]; p != nil && w.registration.FromMaster(ctx) {
		p.end("")
	}
}

func (w *Worker) onProcessStarted(ctx actors.Context, m standalone.ProcessStarted) {
	if p := w.executors[m.ExecutorKey]; p != nil && !p.Running {
		p.deadline = ctx.After(startWithin, startOverdue{m.ExecutorKey})
	}
}

// onExecutorRunning ends the link of an executor that the previous worker at this address has started. No master
// counts that executor, and it exits when it loses its worker.
func (w *Worker) onExecutorRunning(ctx actors.Context, key standalone.ExecutorKey) {
	if p := w.executors[key]; p == nil {
		rpcenv.Disconnect(ctx, ctx.Sender())
	} else {
		p.Running = true
		p.deadline.Cancel()
		w.registration.Tell(ctx, standalone.ExecutorStateChanged{ExecutorKey: key})
	}
}

func (w *Worker) onStartOverdue(key standalone.ExecutorKey) {
	w.executors[key].end(fmt.Sprintf("it did not register with the driver within %v: main must call rdd.Init or rdd.Main before anything slow", startWithin))
}

func (w *Worker) onProcessExited(ctx actors.Context, m standalone.ProcessExited) {
	p := w.executors[m.ExecutorKey]
	delete(w.executors, m.ExecutorKey)
	p.deadline.Cancel()
	w.leaveStore(ctx, p.store)
	m.Exit.Reason = cmp.Or(p.killReason, m.Exit.Reason)
	ctx.Log().Info().Msgf("executor %d of %s ended: %s", m.Executor, m.App, m.Exit.Reason)
	w.registration.Tell(ctx, standalone.ExecutorStateChanged{ExecutorKey: m.ExecutorKey, Exit: &m.Exit})
	if w.draining {
		w.tellDriver(ctx, p, standalone.ExecutorDrained{ExecutorKey: m.ExecutorKey, Reason: m.Exit.Reason})
	}
	w.stopIfDrained(ctx)
}

func (w *Worker) status() standalone.WorkerStatus {
	status := standalone.WorkerStatus{WorkerDescription: w.config.Description, Draining: w.draining, Drivers: w.runningDrivers()}
	if w.registration.Registered() {
		status.Master, status.MasterUI = w.registration.Master(), w.masterUI
	}
	for _, key := range w.keys() {
		p := w.executors[key]
		status.Executors = append(status.Executors, standalone.ExecutorState{ExecutorDescription: p.ExecutorDescription, AppName: p.appName, AppUI: p.appUI, Driver: p.driver})
	}
	for _, s := range w.stores {
		if !s.writtenOff {
			status.Serving = append(status.Serving, s.app)
		}
	}
	return status
}
