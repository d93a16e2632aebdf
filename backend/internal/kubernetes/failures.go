package kubernetes

import (
	"fmt"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
)

const (
	// An executor that ends within provenAfter of its start has ended early.
	provenAfter = 10 * time.Second
	// promptRounds of early ends are replaced at once. Then the pauses double.
	promptRounds = 3
	firstPause   = 500 * time.Millisecond
	longestPause = 8 * time.Second

	maxFailedStarts = 4
	maxCrashes      = 10
)

// failures is what keeps an application from replacing pods for ever.
type failures struct {
	// rounds counts early ends in a row, the last at lastRound. Pods that were there
	// together make one round, so a large application has as many as a small.
	rounds    int
	lastRound time.Time
	// failedStarts and crashes count the rounds of those kinds. A pod that is taken
	// away says nothing about the program.
	failedStarts, crashes int
	// No executor is added while pause is pending.
	pause *actors.Timer
}

func (a *application) onEnded(ctx actors.Context, e *executorInfo, pod podState) {
	if pod.phase == stopped || e.launched.Before(a.lastRound) {
		return
	}
	proven := pod.phase != failedToStart && e.running() && ctx.Now().Sub(e.runningSince) >= provenAfter
	// A launch long after the last round means that the one before it has lasted.
	if proven || e.launched.Sub(a.lastRound) > longestPause+provenAfter {
		a.failures = failures{}
	}
	if proven {
		return
	}
	// While a pod outlives whole rounds, the fault is not in all of them.
	hopeless := !slices.ContainsFunc(a.executors, func(e *executorInfo) bool { return e.running() && e.runningSince.Before(a.lastRound) })
	if a.rounds, a.lastRound = a.rounds+1, ctx.Now(); a.rounds > promptRounds {
		const enoughDoublings = 10
		a.pause = a.after(ctx, min(firstPause<<min(a.rounds-promptRounds-1, enoughDoublings), longestPause), resume{})
	}
	switch a.cause = pod.reason; pod.phase {
	case failedToStart:
		if a.failedStarts++; hopeless && a.failedStarts >= maxFailedStarts {
			a.fail(ctx, "its executors cannot start: "+pod.reason)
		}
	case crashed:
		if a.crashes++; hopeless && a.crashes >= maxCrashes {
			a.fail(ctx, fmt.Sprintf("its executors crashed %d times in a row: %s", a.crashes, pod.reason))
		}
	default:
	}
}
