package master

import (
	"fmt"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor"
)

const (
	// An application whose executors cannot start is removed after this many in
	// a row, or after failing for this long.
	maxFailedStarts = 10
	maxFailingTime  = 15 * time.Second

	// An executor that ends within provenAfter of registering has ended early.
	provenAfter = 5 * time.Second
	// promptRounds of early ends are replaced at once, which is enough for a task
	// that ends its process to use up its attempts. Then the pauses double.
	promptRounds = 3
	firstPause   = 500 * time.Millisecond
	longestPause = 8 * time.Second
	maxCrashes   = 10
)

// failures is what the Master remembers of an application's executors going wrong.
type failures struct {
	// hasRun says that an executor has reached the driver at some time.
	hasRun bool
	// failedStarts counts the executors that did not since the last that did, the
	// first of which was launched at failingSince.
	failedStarts int
	failingSince time.Time
	// failedAt holds the workers whose last executor failed to start or kept crashing,
	// and when.
	failedAt map[*workerInfo]time.Time

	// rounds counts early ends in a row, the last at lastRound. Executors that were
	// alive together make one round, so a large application has as many as a small.
	rounds    int
	lastRound time.Time
	// crashes counts those rounds in which the process failed by itself. One that
	// is killed from outside says nothing about the program.
	crashes int
	// No executor is launched before pausedUntil.
	pausedUntil time.Time
}

func (e *executorInfo) started(now time.Time) {
	e.Running, e.runningSince = true, now
	e.app.hasRun, e.app.failedStarts = true, 0
	if _, resting := e.app.failedAt[e.worker]; resting {
		delete(e.app.failedAt, e.worker)
		e.app.exhausted = false
	}
}

func (e *executorInfo) proven(now time.Time) bool {
	return e.Running && now.Sub(e.runningSince) >= provenAfter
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
		if _, failedBefore := app.failedAt[other.worker]; other.Running || !failedBefore {
			return
		}
	}
	reason := fmt.Sprintf("its executors cannot start, last on %s: %s", e.worker.ID, exit.Reason)
	if exit.Code == executor.ExitDriverUnreachable {
		reason += "; set driver.host to an address that the workers can reach"
	}
	m.removeApplication(ctx, app, standalone.Failed, reason)
}

// onCrash slows down, and in the end stops, the replacement of executors that end
// as soon as they have registered.
func (m *Master) onCrash(ctx actors.Context, e *executorInfo, exit executor.Exit) {
	app, now := e.app, ctx.Now()
	if e.launched.Before(app.lastRound) {
		return
	}
	// A launch long after the last round means that the one before it has lasted.
	if e.proven(now) || e.launched.Sub(app.lastRound) > longestPause+provenAfter {
		app.rounds, app.crashes = 0, 0
	}
	if e.proven(now) {
		return
	}
	if app.rounds, app.lastRound = app.rounds+1, now; app.rounds > promptRounds {
		const enoughDoublings = 10
		app.pausedUntil = now.Add(min(firstPause<<min(app.rounds-promptRounds-1, enoughDoublings), longestPause))
		app.failedAt[e.worker] = now // the fault may be that machine's
	}
	if exit.Code <= 0 || !exit.AppsFault() {
		return
	}
	if app.crashes++; app.crashes < maxCrashes {
		return
	}
	for _, other := range app.executors {
		if other.proven(now) {
			return
		}
	}
	m.removeApplication(ctx, app, standalone.Failed, fmt.Sprintf("its executors crashed %d times in a row, last on %s: %s", app.crashes, e.worker.ID, exit.Reason))
}
