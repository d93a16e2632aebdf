package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
)

// slowAfter is how long a pod may take to start before the user hears of it.
const slowAfter = 15 * time.Second

// waiting is the state for telling an application why it has no executor, and for failing it if that
// lasts too long.
type waiting struct {
	// cause is the latest reason why a pod has not started.
	cause string
	// reported holds the reasons that the driver has been told since a pod last started. Many pods and
	// retries give the same reason.
	reported map[string]bool
	// starvation is pending while the application wants executors and none is running.
	starvation *actors.Timer
}

func (a *application) explain(ctx actors.Context, reason string) {
	if a.cause = reason; a.reported[reason] {
		return
	}
	if a.reported == nil {
		a.reported = map[string]bool{}
	}
	a.reported[reason] = true
	a.tell(ctx, standalone.ApplicationWaiting{Reason: reason})
}

// onPodSlow covers what a pod's status does not call a problem, such as a volume
// that cannot be mounted.
func (a *application) onPodSlow(ctx actors.Context, m podSlow) {
	if e := a.find(m.executor); e != nil && !e.running() && !a.reported[e.status] {
		a.explain(ctx, fmt.Sprintf("a pod is still %s after %v; kubectl describe pods -l %s says why", cmp.Or(e.status, "Pending"), slowAfter, selector(a.id)))
	}
}

func (a *application) noteStarvation(ctx actors.Context) {
	if a.wanted() == 0 || slices.ContainsFunc(a.executors, (*executorInfo).running) {
		a.starvation.Cancel()
	} else if !a.starvation.Pending() {
		a.starvation = a.after(ctx, a.settings.Timeout, starved{})
	}
}

func (a *application) onStarved(ctx actors.Context) {
	a.fail(ctx, fmt.Sprintf("no pod has started within %v (kubernetes.allocation.timeout): %s", a.settings.Timeout, cmp.Or(a.cause, "they are still Pending")))
}
