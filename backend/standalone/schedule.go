package standalone

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/vonk/vonk/actors"
)

const (
	reviewEvery = 500 * time.Millisecond
	// A worker rests after failing to start an application's executor: briefly if
	// the application has nothing else, and otherwise long enough to be no burden.
	shortRest = reviewEvery
	longRest  = 10 * time.Second
	// explainAfter is how long an application waits before it is told why.
	explainAfter = time.Second
	// unfitWithin is how long a worker that could run an application has to appear.
	unfitWithin = 20 * time.Second
)

// schedule serves the applications in order, each taking what it can.
func (m *Master) schedule(ctx actors.Context) {
	unsettled := false
	for _, app := range slices.Clone(m.apps) {
		workers := m.usableWorkers(ctx.Now(), app)
		for i, cores := range m.divide(app, workers) {
			size := cmp.Or(app.ExecutorCores, cores)
			for ; cores > 0; cores -= size {
				launch(ctx, app, workers[i], size)
			}
		}
		m.explainWait(ctx, app)
		unsettled = unsettled || len(app.executors) == 0 || len(app.failedAt) > 0
	}
	if unsettled && !m.review.Pending() {
		m.review = ctx.After(reviewEvery, reviewApplications{})
	}
}

// usableWorkers returns those with room for an executor, most free cores first.
// Those that have failed the application go last, the latest at the very end, or
// a few large bad workers could take turns at all the cores that it may have.
func (m *Master) usableWorkers(now time.Time, app *appInfo) (usable []*workerInfo) {
	rest := longRest
	if !app.hasRun || len(app.executors) == 0 {
		rest = shortRest
	}
	for _, w := range m.workers {
		if app.fits(w.freeCores, w.freeMemory, w.Platform) && !now.Before(app.failedAt[w].Add(rest)) {
			usable = append(usable, w)
		}
	}
	slices.SortStableFunc(usable, func(a, b *workerInfo) int {
		return cmp.Or(app.failedAt[a].Compare(app.failedAt[b]), cmp.Compare(b.freeCores, a.freeCores))
	})
	return usable
}

func (a *appInfo) fits(cores int, memory int64, platform string) bool {
	return cores >= max(a.ExecutorCores, 1) && memory >= a.ExecutorMemory && platform == a.Platform
}

// divide returns the cores that each worker gives. The unit is a whole executor
// if the application has set its size, and otherwise one core.
func (m *Master) divide(app *appInfo, workers []*workerInfo) []int {
	unit, left := max(app.ExecutorCores, 1), cmp.Or(app.MaxCores, math.MaxInt)-app.cores
	given := make([]int, len(workers))
	hasRoom := func(i int) bool {
		executors := int64(1)
		if app.ExecutorCores > 0 {
			executors += int64(given[i] / unit)
		}
		return left >= unit && given[i]+unit <= workers[i].freeCores && executors*app.ExecutorMemory <= workers[i].freeMemory
	}
	for progress := true; progress; {
		progress = false
		for i := range workers {
			for more := true; more && hasRoom(i); more = m.config.Pack {
				given[i], left, progress = given[i]+unit, left-unit, true
			}
		}
	}
	return given
}

func launch(ctx actors.Context, app *appInfo, w *workerInfo, cores int) {
	e := &executorInfo{key: ExecutorKey{app.id, app.nextExecutor}, app: app, worker: w, cores: cores, launched: ctx.Now()}
	app.nextExecutor++
	app.executors[e.key.Executor], w.executors[e.key] = e, e
	app.cores += cores
	w.freeCores -= cores
	w.freeMemory -= app.ExecutorMemory
	ctx.Send(w.link, LaunchExecutor{ExecutorKey: e.key, Cores: cores, Application: app.ApplicationDescription})
	ctx.Send(app.link, ExecutorAdded{Executor: e.key.Executor, Worker: w.ID, Cores: cores})
}

// explainWait makes sure that no application waits in silence, and that none
// waits for ever for what the cluster does not have. One that has run is left to
// wait for its workers to come back.
func (m *Master) explainWait(ctx actors.Context, app *appInfo) {
	if len(app.executors) > 0 {
		app.starvedSince, app.unfitSince, app.waitingFor = time.Time{}, time.Time{}, ""
		return
	}
	now := ctx.Now()
	reason, unfit := m.whyNoExecutor(app)
	app.starvedSince, app.unfitSince = cmp.Or(app.starvedSince, now), cmp.Or(app.unfitSince, now)
	if !unfit {
		app.unfitSince = time.Time{}
	}
	switch {
	case unfit && !app.hasRun && now.Sub(app.unfitSince) >= unfitWithin:
		m.removeApplication(ctx, app, Failed, reason)
	case reason != app.waitingFor && now.Sub(app.starvedSince) >= explainAfter:
		app.waitingFor = reason
		ctx.Send(app.link, ApplicationWaiting{Reason: reason})
	}
}

// whyNoExecutor reports unfit if waiting for other applications will not help.
func (m *Master) whyNoExecutor(app *appInfo) (reason string, unfit bool) {
	if app.MaxCores > 0 && app.ExecutorCores > app.MaxCores {
		return fmt.Sprintf("an executor needs %d cores, and the application may have only %d", app.ExecutorCores, app.MaxCores), true
	}
	if len(m.workers) == 0 {
		return "the master has no workers", true
	}
	var largest *workerInfo
	for _, w := range m.workers {
		if app.fits(w.Cores, w.Memory, w.Platform) {
			return "the workers that are large enough are busy", false
		}
		if w.Platform == app.Platform && (largest == nil || cmp.Or(cmp.Compare(w.Memory, largest.Memory), cmp.Compare(w.Cores, largest.Cores)) > 0) {
			largest = w
		}
	}
	if largest == nil {
		return fmt.Sprintf("the program is built for %s, and the workers run %s: submit it from such a machine", app.Platform, m.workers[0].Platform), true
	}
	return fmt.Sprintf("no worker is large enough: an executor needs %s, and the largest worker has %s; lower executor.memory or executor.cores",
		resources(max(app.ExecutorCores, 1), app.ExecutorMemory), resources(largest.Cores, largest.Memory)), true
}

func resources(cores int, memory int64) string {
	if cores == 1 {
		return "1 core and " + humanize.IBytes(uint64(memory))
	}
	return fmt.Sprintf("%d cores and %s", cores, humanize.IBytes(uint64(memory)))
}
