package standalone

import (
	"fmt"
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv"
)

// MasterConfig describes a Master.
type MasterConfig struct {
	// Pack fills one worker before using the next, where the default is to spread
	// an application over as many as it can.
	Pack bool
	// DefaultCores caps the applications that set no cap. Zero means none.
	DefaultCores int
}

// Master is the actor that divides workers among applications.
type Master struct {
	config MasterConfig
	// workers and apps hold the living, in order of registration.
	workers []*workerInfo
	apps    []*appInfo

	workerByLink    map[actors.Ref]*workerInfo
	workerByAddress map[string]*workerInfo
	appByLink       map[actors.Ref]*appInfo
	// finished holds the latest applications to end, oldest first.
	finished []ApplicationState

	registeredApps int
	review         *actors.Timer
}

type workerInfo struct {
	WorkerDescription
	link       actors.Ref
	freeCores  int
	freeMemory int64
	executors  map[ExecutorKey]*executorInfo
}

// NewMaster returns the actor, to be spawned as MasterName.
func NewMaster(config MasterConfig) *Master {
	return &Master{
		config: config, workerByLink: map[actors.Ref]*workerInfo{}, workerByAddress: map[string]*workerInfo{},
		appByLink: map[actors.Ref]*appInfo{},
	}
}

// Receive implements actors.Actor.
func (m *Master) Receive(ctx actors.Context, msg any) {
	switch msg := msg.(type) {
	case RegisterWorker:
		m.onRegisterWorker(ctx, msg)
	case ExecutorStateChanged:
		m.onExecutorStateChanged(ctx, msg)
	case RegisterApplication:
		m.onRegisterApplication(ctx, msg)
	case KillExecutors:
		m.onKillExecutors(ctx, msg)
	case UnregisterApplication:
		m.onUnregisterApplication(ctx)
	case rpcenv.Disconnected:
		m.onDisconnected(ctx, msg)
	case reviewApplications:
		m.schedule(ctx)
	case RequestMasterState:
		ctx.Reply(m.state())
	case KillApplication:
		m.onKillApplication(ctx, msg)
	}
}

func (m *Master) onRegisterWorker(ctx actors.Context, msg RegisterWorker) {
	w := m.workerByAddress[msg.Worker.Address]
	switch {
	case w == nil:
		w = &workerInfo{WorkerDescription: msg.Worker, freeCores: msg.Worker.Cores, freeMemory: msg.Worker.Memory, executors: map[ExecutorKey]*executorInfo{}}
		m.workers, m.workerByAddress[w.Address] = append(m.workers, w), w
		ctx.Log().Info().Msgf("registered %s", w.ID)
	case w.ID != msg.Worker.ID:
		ctx.Reply(RegisterWorkerFailed{Reason: fmt.Sprintf("%s is registered at %s already", w.ID, w.Address)})
		return
	case w.link != ctx.Sender(): // it noticed the end of its old link first
		rpcenv.Disconnect(ctx, w.link)
		delete(m.workerByLink, w.link)
	}
	w.link, m.workerByLink[ctx.Sender()] = ctx.Sender(), w
	ctx.Reply(RegisteredWorker{})
	m.reconcile(ctx, w, msg.Executors)
	m.schedule(ctx)
}

// reconcile makes up for whatever was lost with a worker's last link.
func (m *Master) reconcile(ctx actors.Context, w *workerInfo, running []ExecutorKey) {
	for _, e := range w.inOrder() {
		if !slices.Contains(running, e.key) {
			m.removeExecutor(ctx, e, "it ended while "+w.ID+" was out of reach", false)
		}
	}
	for _, key := range running {
		if e := w.executors[key]; e == nil || e.killed {
			ctx.Send(w.link, KillExecutor{key})
		}
	}
}

func (w *workerInfo) inOrder() []*executorInfo {
	return slices.SortedFunc(maps.Values(w.executors), func(a, b *executorInfo) int { return a.key.compare(b.key) })
}

func (m *Master) onExecutorStateChanged(ctx actors.Context, msg ExecutorStateChanged) {
	w := m.workerByLink[ctx.Sender()]
	if w == nil || w.executors[msg.ExecutorKey] == nil {
		return
	}
	e := w.executors[msg.ExecutorKey]
	if msg.Exit == nil {
		e.running = true
		e.app.started(w)
		return
	}
	m.removeExecutor(ctx, e, msg.Exit.Reason, msg.Exit.AppsFault())
	if !e.running && !e.killed {
		m.onFailedStart(ctx, e, *msg.Exit)
	}
	m.schedule(ctx)
}

func (m *Master) onDisconnected(ctx actors.Context, msg rpcenv.Disconnected) {
	if app := m.appByLink[msg.Peer]; app != nil {
		m.removeApplication(ctx, app, Lost, "lost its driver: "+msg.Err.Error())
	} else if w := m.workerByLink[msg.Peer]; w != nil {
		m.removeWorker(ctx, w, msg.Err)
	} else {
		return
	}
	m.schedule(ctx)
}

func (m *Master) removeWorker(ctx actors.Context, w *workerInfo, cause error) {
	ctx.Log().Warn().Msgf("lost %s: %v", w.ID, cause)
	m.workers = slices.DeleteFunc(m.workers, func(other *workerInfo) bool { return other == w })
	delete(m.workerByLink, w.link)
	delete(m.workerByAddress, w.Address)
	for _, e := range w.inOrder() {
		m.removeExecutor(ctx, e, fmt.Sprintf("its worker was lost: %v", cause), false)
	}
	for _, app := range m.apps {
		delete(app.failedAt, w)
	}
}
