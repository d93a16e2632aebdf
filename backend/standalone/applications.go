package standalone

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

const (
	retainedApplications = 200
	// An application whose executors cannot start is removed after this many in
	// a row, or after failing for this long.
	maxFailedStarts = 10
	maxFailingTime  = 15 * time.Second
)

type appInfo struct {
	ApplicationDescription
	id         string
	link       actors.Ref
	registered time.Time
	removed    bool

	executors    map[task.ExecutorID]*executorInfo
	cores        int
	nextExecutor task.ExecutorID

	// hasRun says that an executor has reached the driver at some time.
	hasRun bool
	// failedStarts counts the executors that did not since the last that did, the
	// first of which was launched at failingSince.
	failedStarts int
	failingSince time.Time
	// failedAt holds the workers whose last executor failed to start, and when.
	failedAt map[*workerInfo]time.Time
	// starvedSince is when the last executor went, and unfitSince when the last
	// worker that could run one did. Each is zero if there is one.
	starvedSince, unfitSince time.Time
	waitingFor               string
}

// executorInfo holds a worker's resources until the process has ended, which
// may be after its application has.
type executorInfo struct {
	key      ExecutorKey
	app      *appInfo
	worker   *workerInfo
	cores    int
	launched time.Time
	// running says that it has registered with its driver.
	running, killed bool
}

func (k ExecutorKey) compare(other ExecutorKey) int {
	return cmp.Or(cmp.Compare(k.App, other.App), cmp.Compare(k.Executor, other.Executor))
}

func (m *Master) onRegisterApplication(ctx actors.Context, msg RegisterApplication) {
	if i := slices.IndexFunc(m.finished, func(a ApplicationState) bool { return a.ID == msg.Previous && a.State != Lost }); i >= 0 {
		ctx.Reply(ApplicationRemoved{Reason: m.finished[i].obituary()})
		return
	}
	app := m.findApp(func(a *appInfo) bool { return a.id == msg.Previous || a.link == ctx.Sender() })
	if app == nil {
		app = m.addApplication(ctx, msg)
	} else if app.link != ctx.Sender() { // it noticed the end of its old link first
		rpcenv.Disconnect(ctx, app.link)
		delete(m.appByLink, app.link)
	}
	app.link, m.appByLink[ctx.Sender()] = ctx.Sender(), app
	ctx.Reply(RegisteredApplication{App: app.id})
	m.schedule(ctx)
}

func (m *Master) addApplication(ctx actors.Context, msg RegisterApplication) *appInfo {
	app := &appInfo{
		ApplicationDescription: msg.Application, registered: ctx.Now(), nextExecutor: msg.NextExecutor, hasRun: msg.Previous != "",
		// The random part keeps ids apart across restarts within one second.
		id:        fmt.Sprintf("app-%s-%04d-%04x", ctx.Now().UTC().Format("20060102150405"), m.registeredApps, ctx.Rand().IntN(1<<16)),
		executors: map[task.ExecutorID]*executorInfo{}, failedAt: map[*workerInfo]time.Time{},
	}
	app.MaxCores = cmp.Or(app.MaxCores, m.config.DefaultCores)
	m.registeredApps++
	m.apps = append(m.apps, app)
	ctx.Log().Info().Msgf("registered %s, named %q", app.id, app.Name)
	return app
}

func (m *Master) findApp(match func(*appInfo) bool) *appInfo {
	if i := slices.IndexFunc(m.apps, match); i >= 0 {
		return m.apps[i]
	}
	return nil
}

func (m *Master) onKillExecutors(ctx actors.Context, msg KillExecutors) {
	if app := m.appByLink[ctx.Sender()]; app != nil {
		for _, id := range msg.Executors {
			kill(ctx, app.executors[id])
		}
	}
}

func kill(ctx actors.Context, e *executorInfo) {
	if e != nil && !e.killed {
		e.killed = true
		ctx.Send(e.worker.link, KillExecutor{e.key})
	}
}

func (m *Master) onUnregisterApplication(ctx actors.Context) {
	if app := m.appByLink[ctx.Sender()]; app != nil {
		m.removeApplication(ctx, app, Finished, "")
	}
}

func (m *Master) onKillApplication(ctx actors.Context, msg KillApplication) {
	app := m.findApp(func(a *appInfo) bool { return a.id == msg.App })
	if app == nil {
		ctx.Reply(KillApplicationResponse{Error: fmt.Sprintf("no application with the id %q is running", msg.App)})
		return
	}
	m.removeApplication(ctx, app, Killed, "it was killed with vonk kill")
	ctx.Reply(KillApplicationResponse{})
}

func (m *Master) removeApplication(ctx actors.Context, app *appInfo, state, reason string) {
	app.removed = true
	m.apps = slices.DeleteFunc(m.apps, func(other *appInfo) bool { return other == app })
	delete(m.appByLink, app.link)

	record := ApplicationState{ID: app.id, Name: app.Name, State: state, Reason: reason, Registered: app.registered}
	m.finished = append(m.finished[max(len(m.finished)+1-retainedApplications, 0):], record)
	ctx.Log().Info().Msg(strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", app.id, state, reason), ": "))
	if state == Failed || state == Killed {
		ctx.Send(app.link, ApplicationRemoved{Reason: record.obituary()})
	}
	for _, id := range slices.Sorted(maps.Keys(app.executors)) {
		kill(ctx, app.executors[id])
	}
}

func (m *Master) removeExecutor(ctx actors.Context, e *executorInfo, reason string, appsFault bool) {
	delete(e.worker.executors, e.key)
	e.worker.freeCores += e.cores
	e.worker.freeMemory += e.app.ExecutorMemory
	delete(e.app.executors, e.key.Executor)
	if e.app.cores -= e.cores; !e.app.removed {
		ctx.Send(e.app.link, ExecutorUpdated{Executor: e.key.Executor, Reason: reason, AppsFault: appsFault, NeverRan: !e.running})
	}
}

func (a *appInfo) started(on *workerInfo) {
	a.hasRun, a.failedStarts = true, 0
	delete(a.failedAt, on)
}

// onFailedStart gives an application up if all its hope is in workers that have
// failed it before.
func (m *Master) onFailedStart(ctx actors.Context, e *executorInfo, exit executor.Exit) {
	app := e.app
	if app.failedStarts++; app.failedStarts == 1 {
		app.failingSince = e.launched
	}
	app.failedAt[e.worker] = ctx.Now()
	if app.failedStarts < maxFailedStarts && ctx.Now().Sub(app.failingSince) < maxFailingTime {
		return
	}
	for _, other := range app.executors {
		if _, failedBefore := app.failedAt[other.worker]; other.running || !failedBefore {
			return
		}
	}
	reason := fmt.Sprintf("its executors cannot start, last on %s: %s", e.worker.ID, exit.Reason)
	if exit.Code == executor.ExitDriverUnreachable {
		reason += "; set driver.host to an address that the workers can reach"
	}
	m.removeApplication(ctx, app, Failed, reason)
}
