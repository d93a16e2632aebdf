package master

import (
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
)

// executorInfo is the Master's view of an executor. It holds a worker's resources
// until the process has ended, which may be after its application has.
type executorInfo struct {
	standalone.ExecutorDescription
	app    *appInfo
	worker *workerInfo
	// runningSince is when this master heard that the executor is Running.
	launched, runningSince time.Time
	draining               bool
}

func (e *executorInfo) added() standalone.ExecutorAdded {
	return standalone.ExecutorAdded{Executor: e.Executor, Worker: e.worker.ID, Cores: e.Cores}
}

func (m *Master) addExecutor(ctx actors.Context, app *appInfo, w *workerInfo, d standalone.ExecutorDescription) *executorInfo {
	e := &executorInfo{ExecutorDescription: d, app: app, worker: w, launched: ctx.Now()}
	app.executors[e.Executor], w.executors[e.ExecutorKey] = e, e
	app.cores, app.active = app.cores+e.Cores, app.active+1
	m.rerank(w, func() { w.freeCores -= e.Cores })
	w.freeMemory -= e.Memory
	for name, addresses := range e.Resources {
		w.taken[name] = append(w.taken[name], addresses...)
	}
	return e
}

func (e *executorInfo) deactivate() {
	e.app.cores, e.app.active = e.app.cores-e.Cores, e.app.active-1
}

func (m *Master) removeExecutor(e *executorInfo, reason string, appsFault bool) {
	app, w := e.app, e.worker
	delete(app.executors, e.Executor)
	delete(w.executors, e.ExecutorKey)
	if !e.draining {
		e.deactivate()
	}
	m.rerank(w, func() { w.freeCores += e.Cores })
	w.freeMemory += e.Memory
	for name, addresses := range e.Resources {
		w.taken[name] = without(w.taken[name], addresses)
	}
	m.freed = append(m.freed, w)
	m.retainExecutor(e, reason)
	m.tell(app, standalone.ExecutorUpdated{Executor: e.Executor, Reason: reason, AppsFault: appsFault, NeverRan: !e.Running && !e.draining})
}

func (m *Master) kill(e *executorInfo) {
	if e != nil && !e.Killed {
		e.Killed = true
		m.send(e.worker.link, standalone.KillExecutor{ExecutorKey: e.ExecutorKey})
	}
}

func (m *Master) onExecutorStateChanged(ctx actors.Context, msg standalone.ExecutorStateChanged) {
	w := m.workerByLink[ctx.Sender()]
	if w == nil || w.executors[msg.ExecutorKey] == nil {
		return
	}
	e := w.executors[msg.ExecutorKey]
	if msg.Exit == nil {
		e.started(ctx.Now())
		return
	}
	m.removeExecutor(e, msg.Exit.Reason, msg.Exit.AppsFault() && !e.draining)
	switch {
	case e.Killed || e.draining:
	case e.Running:
		m.onCrash(ctx, e, *msg.Exit)
	default:
		m.onFailedStart(ctx, e, *msg.Exit)
	}
}
