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

// waiting makes sure that no application waits in silence, or for ever.
type waiting struct {
	// cause is the last thing that has stood in the way.
	cause string
	// said holds what the driver has been told since a pod last started. Many pods,
	// and many attempts, have the same to say.
	said map[string]bool
	// starvation is pending while it wants executors and none is running.
	starvation *actors.Timer
}

func (a *application) explain(ctx actors.Context, reason string) {
	if a.cause = reason; a.said[reason] {
		return
	}
	if a.said == nil {
		a.said = map[string]bool{}
	}
	a.said[reason] = true
	a.tell(ctx, standalone.ApplicationWaiting{Reason: reason})
}

// onPodSlow covers what a pod's status does not call a problem, such as a volume
// that cannot be mounted.
func (a *application) onPodSlow(ctx actors.Context, m podSlow) {
	if e := a.find(m.executor); e != nil && !e.running() && !a.said[e.status] {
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
