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

const (
	retainedApplications = 200
)

// appInfo is the Master's view of an application.
type appInfo struct {
	record appRecord
	// After a change of master, the description and the link are zero until the client has registered
	// again.
	standalone.ApplicationDescription
	link    actors.Ref
	removed bool

	executors map[task.ExecutorID]*executorInfo
	// cores and active count the application's cores and executors, without the executors that are
	// draining.
	cores, active int
	// clientView is what the client knew of its executors when it last registered. reconcileApp
	// corrects the client, and clears this field.
	clientView standalone.KnownExecutors
	// exhausted says that the application wants more cores and has taken all that it could. The next
	// schedule then looks only at the workers that have gained room.
	exhausted bool

	failures
	// starvedSince is when the application lost its last executor, and is zero while it has one.
	// unfitSince is since when no worker could run one of its executors, or else zero.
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

// tell sends a message to an application's client. It skips an application that was removed, and one
// that has yet to register again, which reconcileApp will bring up to date.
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
	} else if app.link != ctx.Sender() { // the client saw its old link end before the master did
		rpcenv.Disconnect(ctx, app.link)
		delete(m.appByLink, app.link)
	}
	app.link, m.appByLink[ctx.Sender()] = ctx.Sender(), app
	app.ApplicationDescription, app.clientView, app.hasRun = msg.Application, msg.Belief, app.hasRun || msg.Previous != ""
	app.MaxCores = cmp.Or(app.MaxCores, m.config.DefaultCores)
	m.noteApplicationStart(app)
	m.reply(ctx, standalone.RegisteredApplication{Term: m.term, App: app.record.ID})
	if m.recovery.answered(app.record.key(), app.record.ID); m.recovery == nil {
		m.reconcileApp(app)
	}
}

// whyRefused says why an application may not register. It is empty for a new application, and for one
// that was removed only because its driver was out of reach.
func (m *Master) whyRefused(msg standalone.RegisterApplication) string {
	if key := standalone.LaunchedAs(msg.Application); m.isOver(key) {
		return "the master refused the driver: " + attemptOver(key, "")
	}
	if ended, found := m.lastEnded(msg.Token); found && ended.State == standalone.Lost {
		return ""
	} else if found {
		return ended.removalMessage()
	}
	if msg.Previous != "" && msg.Term.SameCluster(m.term) {
		return appRecord{ID: msg.Previous, Reason: "it was out of reach, and so long ago that the reason is forgotten"}.removalMessage()
	}
	return ""
}

// lastEnded returns the latest of a client's applications that have ended.
func (m *Master) lastEnded(token string) (_ appRecord, found bool) {
	for _, ended := range slices.Backward(m.finished) {
		if ended.Token == token {
			return ended, true
		}
	}
	return appRecord{}, false
}

// nextIDStem returns the next application's id, without its random part.
func (m *Master) nextIDStem(ctx actors.Context) string {
	return fmt.Sprintf("%s%s-%04d", appPrefix, ctx.Now().UTC().Format("20060102150405"), m.registeredApps)
}

// newApplicationID returns an id whose random part keeps ids apart across restarts. The id of an attempt's
// application starts with the submission's id, so a worker's folders of logs are found by that id.
func (m *Master) newApplicationID(ctx actors.Context, launched standalone.DriverKey) string {
	if m.runningAs(launched) != nil {
		return fmt.Sprintf("%s-%d-%08x", launched.App, launched.Attempt, ctx.Rand().Uint32())
	}
	return fmt.Sprintf("%s-%04x", m.nextIDStem(ctx), ctx.Rand().IntN(1<<16))
}

func (m *Master) addApplication(ctx actors.Context, msg standalone.RegisterApplication) *appInfo {
	launched := standalone.LaunchedAs(msg.Application)
	lost, _ := m.lastEnded(msg.Token) // the client may not have heard of the last executors of its lost application
	app := newAppInfo(appRecord{
		ID: m.newApplicationID(ctx, launched), Token: msg.Token, Name: shorten(msg.Application.Name), Driver: msg.Application.Driver,
		Serial: m.registeredApps, Registered: ctx.Now().UTC(), NextExecutor: max(msg.Belief.NextExecutor, lost.NextExecutor),
		Submission: launched.App, Attempt: launched.Attempt,
	})
	m.registeredApps++
	m.apps = append(m.apps, app)
	m.put(app.record)
	ctx.Log().Info().Msgf("registered %s, named %q", app.record.ID, app.record.Name)
	return app
}

// reconcileApp tells a client what has become of its executors, and kills those that the client does
// not want. Messages may have been lost with the client's previous link.
func (m *Master) reconcileApp(app *appInfo) {
	clientView := app.clientView
	app.clientView = standalone.KnownExecutors{}
	for _, id := range clientView.Executors {
		if app.executors[id] == nil {
			m.tell(app, standalone.ExecutorUpdated{Executor: id, Reason: "it ended, or its worker was lost, while the master was out of reach"})
		}
	}
	for _, e := range app.inOrder() {
		if _, known := slices.BinarySearch(clientView.Executors, e.Executor); !known && e.Executor < clientView.NextExecutor {
			m.kill(e) // an earlier master has told the driver that this executor is gone
		} else if !known {
			m.tell(app, e.added())
		}
		if e.draining {
			m.tell(app, standalone.ExecutorDraining{ExecutorKey: e.ExecutorKey})
		}
	}
	for _, id := range clientView.Unwanted {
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
	if m.recovery != nil { // the executors' workers may have yet to register again
		app.clientView.Unwanted = append(app.clientView.Unwanted, msg.Executors...)
	}
	for _, id := range msg.Executors {
		m.kill(app.executors[id])
	}
}

func (m *Master) onUnregisterApplication(ctx actors.Context, msg standalone.UnregisterApplication) {
	if app := m.appByLink[ctx.Sender()]; app != nil {
		app.record.Outcome = msg.Outcome
		m.removeApplication(ctx, app, standalone.Finished, msg.Reason)
	}
}

func (m *Master) onKillApplication(ctx actors.Context, msg standalone.KillApplication) {
	if m.killSubmission(ctx, msg.App) {
		m.reply(ctx, standalone.KillApplicationResponse{})
		return
	}
	app := m.findApp(func(a *appInfo) bool { return a.record.ID == msg.App })
	if app == nil {
		m.reply(ctx, standalone.KillApplicationResponse{Error: fmt.Sprintf("no application with the id %q is running", msg.App)})
		return
	}
	m.removeApplication(ctx, app, standalone.Killed, standalone.KilledReason)
	m.reply(ctx, standalone.KillApplicationResponse{})
}

func (m *Master) removeApplication(ctx actors.Context, app *appInfo, state, reason string) {
	app.record.State, app.record.Reason, app.record.Ended = state, shorten(reason), ctx.Now().UTC()
	m.put(app.record)
	m.retainApplication(app.record)
	if m.noteApplicationEnd(ctx, app.record); app.record.Submission == "" {
		m.noteEnd(ctx, app.record.state())
	}
	if state == standalone.Failed || state == standalone.Killed {
		m.tell(app, standalone.ApplicationRemoved{Term: m.term, Reason: app.record.removalMessage()})
	}
	app.removed = true
	m.apps = slices.DeleteFunc(m.apps, func(other *appInfo) bool { return other == app })
	delete(m.appByLink, app.link)
	m.recovery.answered(app.record.key(), app.record.ID)
	for _, e := range app.inOrder() {
		m.kill(e)
	}
}

func (m *Master) noteEnd(ctx actors.Context, ended standalone.ApplicationState) {
	m.outcomes[ended.Outcome]++
	ctx.Log().Info().Msg(strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", ended.ID, ended.Condition(), ended.Reason), ": "))
}

func (m *Master) retainApplication(ended appRecord) {
	if m.finished = append(m.finished, ended); len(m.finished) > retainedApplications {
		m.erase(m.finished[0].key())
		m.finished = m.finished[1:]
	}
}
