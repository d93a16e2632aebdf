package master

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

const retainedApplications = 200

// appInfo is the Master's view of an application.
type appInfo struct {
	record appRecord
	// The description and the link are zero from a take-over until it has answered.
	standalone.ApplicationDescription
	link    actors.Ref
	removed bool

	executors map[task.ExecutorID]*executorInfo
	// These leave out the executors that are draining.
	cores, serving int
	// belief is what its client last said, until that has been set right.
	belief standalone.Belief
	// exhausted says that it wants more and has taken all it could, so only a worker
	// that has gained room since is worth a look.
	exhausted bool

	failures
	// starvedSince is when the last executor went, and unfitSince when the last
	// worker that could run one did. Each is zero if there is one.
	starvedSince, unfitSince time.Time
	waitingFor               string
}

func newAppInfo(record appRecord) *appInfo {
	return &appInfo{record: record, executors: map[task.ExecutorID]*executorInfo{}, failures: failures{failedAt: map[*workerInfo]time.Time{}}}
}

func (a *appInfo) inOrder() []*executorInfo {
	return slices.SortedFunc(maps.Values(a.executors), func(a, b *executorInfo) int { return a.Compare(b.ExecutorKey) })
}

func (m *Master) findApp(match func(*appInfo) bool) *appInfo {
	if i := slices.IndexFunc(m.apps, match); i >= 0 {
		return m.apps[i]
	}
	return nil
}

// tell skips an application that is gone, or that settle will bring up to date.
func (m *Master) tell(app *appInfo, msg any) {
	if !app.removed && app.link != (actors.Ref{}) {
		m.send(app.link, msg)
	}
}

func (m *Master) onRegisterApplication(ctx actors.Context, msg standalone.RegisterApplication) {
	m.proveLeadership()
	app := m.findApp(func(a *appInfo) bool { return a.record.Token == msg.Token })
	if app == nil {
		if reason := m.whyRefused(msg); reason != "" {
			m.reply(ctx, standalone.ApplicationRemoved{Term: m.term, Reason: reason})
			return
		}
		app = m.addApplication(ctx, msg)
	} else if app.link != ctx.Sender() { // it noticed the end of its old link first
		rpcenv.Disconnect(ctx, app.link)
		delete(m.appByLink, app.link)
	}
	app.link, m.appByLink[ctx.Sender()] = ctx.Sender(), app
	app.ApplicationDescription, app.belief, app.hasRun = msg.Application, msg.Belief, app.hasRun || msg.Previous != ""
	app.MaxCores = cmp.Or(app.MaxCores, m.config.DefaultCores)
	m.reply(ctx, standalone.RegisteredApplication{Term: m.term, App: app.record.ID})
	if m.recovery.answered(app.record.key(), app.record.ID); m.recovery == nil {
		m.settle(app)
	}
}

// whyRefused lets in a new application, and one that was only lost from sight.
func (m *Master) whyRefused(msg standalone.RegisterApplication) string {
	for _, ended := range slices.Backward(m.finished) {
		if ended.Token == msg.Token && ended.State == standalone.Lost {
			return ""
		} else if ended.Token == msg.Token {
			return ended.obituary()
		}
	}
	if msg.Previous != "" && msg.Term.SameCluster(m.term) {
		return appRecord{ID: msg.Previous, Reason: "it was out of reach, and so long ago that the reason is forgotten"}.obituary()
	}
	return ""
}

func (m *Master) addApplication(ctx actors.Context, msg standalone.RegisterApplication) *appInfo {
	app := newAppInfo(appRecord{
		// The random part keeps ids apart across restarts within one second.
		ID:    fmt.Sprintf("%s%s-%04d-%04x", appPrefix, ctx.Now().UTC().Format("20060102150405"), m.registeredApps, ctx.Rand().IntN(1<<16)),
		Token: msg.Token, Name: shorten(msg.Application.Name), Driver: msg.Application.Driver,
		Serial: m.registeredApps, Registered: ctx.Now().UTC(), NextExecutor: msg.Belief.NextExecutor,
	})
	m.registeredApps++
	m.apps = append(m.apps, app)
	m.put(app.record)
	ctx.Log().Info().Msgf("registered %s, named %q", app.record.ID, app.record.Name)
	return app
}

// settle makes up for whatever was lost with a client's last link.
func (m *Master) settle(app *appInfo) {
	belief := app.belief
	app.belief = standalone.Belief{}
	for _, id := range belief.Executors {
		if app.executors[id] == nil {
			m.tell(app, standalone.ExecutorUpdated{Executor: id, Reason: "it ended, or its worker was lost, while the master was out of reach"})
		}
	}
	for _, e := range app.inOrder() {
		if _, known := slices.BinarySearch(belief.Executors, e.Executor); !known && e.Executor < belief.NextExecutor {
			m.kill(e) // an earlier master has told the driver that it is gone
		} else if !known {
			m.tell(app, e.added())
		}
		if e.draining {
			m.tell(app, standalone.ExecutorDraining{ExecutorKey: e.ExecutorKey})
		}
	}
	for _, id := range belief.Unwanted {
		m.kill(app.executors[id])
	}
}

func (m *Master) onRequestExecutors(ctx actors.Context, msg standalone.RequestExecutors) {
	if app := m.appByLink[ctx.Sender()]; app != nil {
		app.ExecutorLimit = &msg.Total
	}
}

func (m *Master) onKillExecutors(ctx actors.Context, msg standalone.KillExecutors) {
	app := m.appByLink[ctx.Sender()]
	if app == nil {
		return
	}
	if m.recovery != nil { // their workers may have yet to answer
		app.belief.Unwanted = append(app.belief.Unwanted, msg.Executors...)
	}
	for _, id := range msg.Executors {
		m.kill(app.executors[id])
	}
}

func (m *Master) onUnregisterApplication(ctx actors.Context) {
	if app := m.appByLink[ctx.Sender()]; app != nil {
		m.removeApplication(ctx, app, standalone.Finished, "")
	}
}

func (m *Master) onKillApplication(ctx actors.Context, msg standalone.KillApplication) {
	app := m.findApp(func(a *appInfo) bool { return a.record.ID == msg.App })
	if app == nil {
		m.reply(ctx, standalone.KillApplicationResponse{Error: fmt.Sprintf("no application with the id %q is running", msg.App)})
		return
	}
	m.removeApplication(ctx, app, standalone.Killed, "it was killed with vonk kill")
	m.reply(ctx, standalone.KillApplicationResponse{})
}

func (m *Master) removeApplication(ctx actors.Context, app *appInfo, state, reason string) {
	app.record.State, app.record.Reason, app.record.Ended = state, shorten(reason), ctx.Now().UTC()
	m.put(app.record)
	m.retain(app.record)
	ctx.Log().Info().Msg(strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", app.record.ID, state, reason), ": "))
	if state == standalone.Failed || state == standalone.Killed {
		m.tell(app, standalone.ApplicationRemoved{Term: m.term, Reason: app.record.obituary()})
	}
	app.removed = true
	m.apps = slices.DeleteFunc(m.apps, func(other *appInfo) bool { return other == app })
	delete(m.appByLink, app.link)
	m.recovery.answered(app.record.key(), app.record.ID)
	for _, e := range app.inOrder() {
		m.kill(e)
	}
}

func (m *Master) retain(ended appRecord) {
	if m.finished = append(m.finished, ended); len(m.finished) > retainedApplications {
		m.erase(m.finished[0].key())
		m.finished = m.finished[1:]
	}
}
