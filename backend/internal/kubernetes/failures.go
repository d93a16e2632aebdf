package kubernetes

import (
	"fmt"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
)

const (
	// An executor that ends within stableAfter of its start has ended early.
	stableAfter = 10 * time.Second
	// The executors of the first promptRounds rounds of early ends are replaced at once. Each later
	// round is followed by a pause, which doubles each time.
	promptRounds = 3
	firstPause   = 500 * time.Millisecond
	longestPause = 8 * time.Second

	maxFailedStarts = 4
	maxCrashes      = 10
)

// failures is what keeps an application from replacing pods for ever.
type failures struct {
	// rounds counts the early ends in a row, and lastRound is the time of the latest. Pods that
	// existed together count as one round, so the count does not depend on the size of the
	// application.
	rounds    int
	lastRound time.Time
	// failedStarts and crashes count the rounds that ended in those ways. A pod that Kubernetes takes
	// away says nothing about the program.
	failedStarts, crashes int
	// No executor is added while pause is pending.
	pause *actors.Timer
}

func (a *application) onEnded(ctx actors.Context, e *executorInfo, pod podState) {
	if pod.phase == stopped || e.launched.Before(a.lastRound) {
		return
	}
	stable := pod.phase != failedToStart && e.running() && ctx.Now().Sub(e.runningSince) >= stableAfter
	// A launch long after the last round means that the previous executor ran for a good while.
	if stable || e.launched.Sub(a.lastRound) > longestPause+stableAfter {
		a.failures = failures{}
	}
	if stable {
		return
	}
	// If some pod has outlived a whole round, the program can run, so the application does not fail.
	allFailing := !slices.ContainsFunc(a.executors, func(e *executorInfo) bool { return e.running() && e.runningSince.Before(a.lastRound) })
	if a.rounds, a.lastRound = a.rounds+1, ctx.Now(); a.rounds > promptRounds {
		const enoughDoublings = 10
		a.pause = a.after(ctx, min(firstPause<<min(a.rounds-promptRounds-1, enoughDoublings), longestPause), resume{})
	}
	switch a.cause = pod.reason; pod.phase {
	case failedToStart:
		if a.failedStarts++; allFailing && a.failedStarts >= maxFailedStarts {
			a.fail(ctx, "its executors cannot start: "+pod.reason)
		}
	case crashed:
		if a.crashes++; allFailing && a.crashes >= maxCrashes {
			a.fail(ctx, fmt.Sprintf("its executors crashed %d times in a row: %s", a.crashes, pod.reason))
		}
	default:
	}
}
