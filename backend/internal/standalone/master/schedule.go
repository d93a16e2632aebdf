package master

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
)

const (
	reviewEvery = 500 * time.Millisecond
	// After a worker fails to start an application's executor, the master backs off from that worker.
	// The backoff is short if the application has no other executor, and otherwise long, so that the
	// retries cost little.
	shortBackoff = reviewEvery
	longBackoff  = 10 * time.Second
)

// schedule serves the applications in order of registration, and each takes what it can. It runs after
// every message, so it looks only at the workers that may have room.
func (m *Master) schedule(ctx actors.Context) {
	needsReview := false
	for _, app := range m.apps {
		paused := ctx.Now().Before(app.pausedUntil)
		if !paused && app.unitsWanted() > 0 {
			m.serve(ctx, app)
		}
		app.exhausted = !paused && app.unitsWanted() > 0
		app.noteStarvation(ctx.Now())
		needsReview = needsReview || paused || app.starved() || len(app.failedAt) > 0
	}
	m.freed = nil
	if needsReview && !m.review.Pending() {
		m.review = ctx.After(reviewEvery, reviewApplications{})
	}
}

// onReview handles what changes with time alone: backoffs that end, and applications that have waited
// too long.
func (m *Master) onReview(ctx actors.Context) {
	for _, app := range slices.Clone(m.apps) {
		if len(app.failedAt) > 0 { // a backoff may be over
			app.exhausted = false
		}
		m.explainWait(ctx, app)
	}
}

func (a *appInfo) unit() int { return standalone.AllocationUnit(a.ApplicationDescription) }

// executorsWanted returns how many more executors the limit allows. A killed executor counts until it
// has ended, so an application never has more processes than it asked for.
func (a *appInfo) executorsWanted() int {
	if a.ExecutorLimit == nil {
		return math.MaxInt
	}
	return max(*a.ExecutorLimit-a.active, 0)
}

func (a *appInfo) unitsWanted() int {
	if a.settingsConflict() != "" || a.executorsWanted() == 0 {
		return 0
	}
	units := (cmp.Or(a.MaxCores, math.MaxInt) - a.cores) / a.unit()
	if a.ExecutorCores > 0 {
		return min(units, a.executorsWanted())
	}
	return units
}

// room returns how many allocation units a worker has free for the application.
func (a *appInfo) room(w *workerInfo) int {
	if !w.available() || w.Platform != a.Platform {
		return 0
	}
	executors := math.MaxInt
	if a.ExecutorMemory > 0 {
		executors = int(w.freeMemory / a.ExecutorMemory)
	}
	for name, amount := range a.ExecutorResources {
		if amount > 0 {
			executors = min(executors, (len(w.Resources[name])-len(w.taken[name]))/amount)
		}
	}
	if a.ExecutorCores == 0 && executors > 0 {
		return w.freeCores / a.unit()
	}
	return min(w.freeCores/a.unit(), executors)
}

func (m *Master) serve(ctx actors.Context, app *appInfo) {
	workers := m.usableWorkers(ctx.Now(), app)
	for i, units := range m.divide(app, workers) {
		if app.ExecutorCores == 0 && units > 0 {
			m.launch(ctx, app, workers[i], units*app.unit())
			continue
		}
		for range units {
			m.launch(ctx, app, workers[i], app.unit())
		}
	}
}

// usableWorkers returns enough workers with room for the application, most free cores first. Workers
// that have failed the application go last, with the latest failure at the very end. Otherwise a few
// large, faulty workers could take turns at all of the application's cores.
func (m *Master) usableWorkers(now time.Time, app *appInfo) (usable []*workerInfo) {
	backoff := longBackoff
	if !app.hasRun || app.cores == 0 {
		backoff = shortBackoff
	}
	wanted := min(app.unitsWanted(), app.executorsWanted())
	consider := func(w *workerInfo) (more bool) {
		if failed := app.failedAt[w]; app.room(w) > 0 && !now.Before(failed.Add(backoff)) {
			if usable = append(usable, w); failed.IsZero() {
				wanted--
			}
		}
		return wanted > 0 && w.freeCores >= app.unit()
	}
	if app.exhausted {
		for _, w := range m.freed {
			consider(w)
		}
	} else {
		m.ranked.Ascend(consider)
	}
	slices.SortFunc(usable, func(a, b *workerInfo) int { return cmp.Or(app.failedAt[a].Compare(app.failedAt[b]), byRank(a, b)) })
	usable = slices.Compact(usable)
	return usable[:min(len(usable), app.executorsWanted())]
}

// divide returns how many allocation units each worker gives the application.
func (m *Master) divide(app *appInfo, workers []*workerInfo) []int {
	given, left := make([]int, len(workers)), app.unitsWanted()
	for progress := true; progress; {
		progress = false
		for i, w := range workers {
			share := min(app.room(w)-given[i], left)
			if !m.config.Pack {
				share = min(share, 1)
			}
			given[i], left, progress = given[i]+share, left-share, progress || share > 0
		}
	}
	return given
}

// launch stores the executor's id before the id is used. So no later master reuses the id, and a
// deposed master, whose writes fail, launches nothing.
func (m *Master) launch(ctx actors.Context, app *appInfo, w *workerInfo, cores int) {
	e := m.addExecutor(ctx, app, w, standalone.ExecutorDescription{
		ExecutorKey: standalone.ExecutorKey{App: app.record.ID, Executor: app.record.NextExecutor},
		Cores:       cores, Memory: app.ExecutorMemory, Resources: w.pick(app.ExecutorResources),
	})
	app.record.NextExecutor++
	m.put(app.record)
	m.send(w.link, standalone.LaunchExecutor{ExecutorKey: e.ExecutorKey, Cores: cores, Resources: e.Resources, Application: app.ApplicationDescription})
	m.tell(app, e.added())
}
