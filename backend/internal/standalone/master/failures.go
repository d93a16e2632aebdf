package master

import (
	"fmt"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor"
)

const (
	// An application is removed after this many rounds of executors in a row have failed to start, or
	// after this long if no executor has ever started.
	maxFailedStarts = 10
	maxFailingTime  = 15 * time.Second

	// An executor that ends within stableAfter of registering has ended early.
	stableAfter = 5 * time.Second
	// The executors of the first promptRounds rounds of early ends are replaced at once. That is
	// enough for a task that crashes its process to use up its attempts. Each later round is followed
	// by a pause, which doubles each time.
	promptRounds = 3
	firstPause   = 500 * time.Millisecond
	longestPause = 8 * time.Second
	maxCrashes   = 10
)

// failures is what the Master remembers of an application's executors going wrong.
type failures struct {
	// hasRun says that an executor has reached the driver at some time.
	hasRun bool
	// failedStarts counts the rounds in a row of executors that exited before they registered with the
	// driver. Executors that were starting together count as one round, so one outage cannot use up the
	// limit of a large application. failingSince is when the first round was launched, and
	// lastFailedStart is when the latest round was counted.
	failedStarts                  int
	failingSince, lastFailedStart time.Time
	// failedAt holds the time of the failure for each worker whose last executor failed to start or
	// kept crashing.
	failedAt map[*workerInfo]time.Time

	// rounds counts the early ends in a row, and lastRound is the time of the latest. Executors that
	// were alive together count as one round, so the count does not depend on the size of the
	// application.
	rounds    int
	lastRound time.Time
	// crashes counts the rounds in which the process failed by itself. A process that is killed from
	// outside says nothing about the program.
	crashes int
	// No executor is launched before pausedUntil.
	pausedUntil time.Time
}

// doubledPause returns firstPause, doubled so many times, and at most longestPause.
func doubledPause(times int) time.Duration {
	const enoughDoublings = 10
	return min(firstPause<<min(times, enoughDoublings), longestPause)
}

func (e *executorInfo) started(now time.Time) {
	e.Running, e.runningSince = true, now
	e.app.hasRun, e.app.failedStarts = true, 0
	if _, backingOff := e.app.failedAt[e.worker]; backingOff {
		delete(e.app.failedAt, e.worker)
		e.app.exhausted = false
	}
}

func (e *executorInfo) stable(now time.Time) bool {
	return e.Running && now.Sub(e.runningSince) >= stableAfter
}

// onFailedStart removes an application whose executors keep failing to start. It spares an application
// that has an executor running, or one starting on a worker that has not failed it.
func (m *Master) onFailedStart(ctx actors.Context, e *executorInfo, exit executor.Exit) {
	app := e.app
	if app.failedStarts == 0 {
		app.failingSince = e.launched
	}
	if app.failedStarts == 0 || !e.launched.Before(app.lastFailedStart) {
		app.failedStarts, app.lastFailedStart = app.failedStarts+1, ctx.Now()
	}
	app.failedAt[e.worker] = ctx.Now()
	for _, other := range app.executors {
		if other.Running { // the application can start executors, so the count of failed starts begins again
			app.failedStarts = 0
			return
		}
	}
	if app.failedStarts < maxFailedStarts && !m.hasFailedTooLong(app, ctx.Now()) {
		return
	}
	for _, other := range app.executors {
		if _, failedBefore := app.failedAt[other.worker]; !failedBefore {
			return
		}
	}
	reason := fmt.Sprintf("its executors cannot start, last on %s: %s", e.worker.ID, exit.Reason)
	if exit.Code == executor.ExitDriverUnreachable {
		reason += "; set driver.host to an address that the workers can reach"
	}
	m.removeApplication(ctx, app, standalone.Failed, reason)
}

// hasFailedTooLong gives a quick error to an application that has never run, which most likely has a wrong
// driver.host. One slow failure may also be a machine's brief outage, so another worker gets a turn first.
func (m *Master) hasFailedTooLong(app *appInfo, now time.Time) bool {
	if app.hasRun || now.Sub(app.failingSince) < maxFailingTime {
		return false
	}
	return app.failedStarts > 1 || m.firstWorker(func(w *workerInfo) bool { return app.room(w) > 0 && app.failedAt[w].IsZero() }) == nil
}

// onCrash slows down, and in the end stops, the replacement of executors that end
// as soon as they have registered.
func (m *Master) onCrash(ctx actors.Context, e *executorInfo, exit executor.Exit) {
	app, now := e.app, ctx.Now()
	if e.launched.Before(app.lastRound) {
		return
	}
	// A launch long after the last round means that the previous executor ran for a good while.
	if e.stable(now) || e.launched.Sub(app.lastRound) > longestPause+stableAfter {
		app.rounds, app.crashes = 0, 0
	}
	if e.stable(now) {
		return
	}
	if app.rounds, app.lastRound = app.rounds+1, now; app.rounds > promptRounds {
		app.pausedUntil = now.Add(doubledPause(app.rounds - promptRounds - 1))
		app.failedAt[e.worker] = now // the fault may be that machine's
	}
	if exit.Code <= 0 || !exit.AppsFault() {
		return
	}
	if app.crashes++; app.crashes < maxCrashes {
		return
	}
	for _, other := range app.executors {
		if other.stable(now) {
			return
		}
	}
	m.removeApplication(ctx, app, standalone.Failed, fmt.Sprintf("its executors crashed %d times in a row, last on %s: %s", app.crashes, e.worker.ID, exit.Reason))
}
