package master

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
)

const (
	// explainAfter is how long an application waits for an executor before it is told why.
	explainAfter = time.Second
	// unfitWithin is how long a new application waits for a worker that could run it, before it fails.
	unfitWithin = 20 * time.Second
)

// The reasons to wait that executors and drivers have in common.
const (
	recovering  = "the master is recovering"
	noWorkers   = "the master has no workers"
	allDraining = "all the workers are draining"
	busy        = "the workers that are large enough are busy"
)

// dormant says that the application wants no executor for now.
func (a *appInfo) dormant() bool { return a.ExecutorLimit != nil && *a.ExecutorLimit <= 0 }

func (a *appInfo) starved() bool { return a.cores == 0 && !a.dormant() }

func (a *appInfo) noteStarvation(now time.Time) {
	if a.dormant() { // or two failed starts an hour apart would count as an hour of failing
		a.failedStarts = 0
	}
	if !a.starved() {
		a.starvedSince, a.unfitSince, a.waitingFor = time.Time{}, time.Time{}, ""
	} else if a.starvedSince.IsZero() {
		a.starvedSince, a.unfitSince = now, now
	}
}

// explainWait tells an application without executors why it is waiting, and fails one that no worker
// could run. An application that has had an executor is not failed: its workers may come back. A launch
// counts, because a worker may be lost before it has reported that its executor runs.
func (m *Master) explainWait(ctx actors.Context, app *appInfo) {
	if !app.starved() {
		return
	}
	now := ctx.Now()
	reason, unfit := m.whyNoExecutor(app)
	if app.unfitSince = cmp.Or(app.unfitSince, now); !unfit {
		app.unfitSince = time.Time{}
	}
	switch {
	case unfit && !app.hasRun && app.record.NextExecutor == 0 && now.Sub(app.unfitSince) >= unfitWithin:
		m.removeApplication(ctx, app, standalone.Failed, reason)
	case reason != app.waitingFor && now.Sub(app.starvedSince) >= explainAfter:
		app.waitingFor = reason
		m.tell(app, standalone.ApplicationWaiting{Reason: reason})
	}
}

// settingsConflict says why no cluster could serve the application, or is empty.
func (a *appInfo) settingsConflict() string {
	switch {
	case a.ExecutorCores > 0 && a.ExecutorCores < a.TaskCores:
		return fmt.Sprintf("a task needs %d cores, and an executor has only %d; lower task.cpus or raise executor.cores", a.TaskCores, a.ExecutorCores)
	case a.MaxCores > 0 && a.MaxCores < a.unit():
		return fmt.Sprintf("an executor needs %d cores, and the application may have only %d", a.unit(), a.MaxCores)
	}
	return ""
}

// whyNoExecutor says why the application has no executor. The result unfit is true if waiting for
// other applications to end will not help.
func (m *Master) whyNoExecutor(app *appInfo) (reason string, unfit bool) {
	first, some := m.ranked.Min()
	switch {
	case m.recovery != nil:
		return recovering, false
	case app.settingsConflict() != "":
		return app.settingsConflict(), true
	case len(m.workerByAddress) == 0:
		return noWorkers, true
	case !some:
		return allDraining, true
	}
	driver := app.record.launchedAs() // its share never becomes free for this application
	fits := m.firstWorker(func(w *workerInfo) bool { return app.room(w.idle(w.drivers[driver])) > 0 }) != nil
	switch {
	case fits && app.pausedUntil.After(app.starvedSince):
		return "its executors keep ending as soon as they have started", false
	case fits:
		return busy, false
	}
	if host := m.firstWorker(func(w *workerInfo) bool { return app.room(w.idle(share{})) > 0 }); host != nil {
		return app.noRoomBeside(host.drivers[driver]), true
	}
	largest := m.largestWorker(app, func(w *workerInfo) bool { return w.Platform == app.Platform })
	if largest == nil {
		return fmt.Sprintf("the program is built for %s, and the workers run %s: submit it from such a machine", app.Platform, first.Platform), true
	}
	return app.tooLargeFor(largest), true
}

// compareSize orders two workers by size, starting with the named resources that the application
// needs.
func (a *appInfo) compareSize(v, w *workerInfo) int {
	covered := func(w *workerInfo) (addresses int) {
		for name, amount := range a.ExecutorResources {
			addresses += min(len(w.Resources[name]), amount)
		}
		return addresses
	}
	return cmp.Or(cmp.Compare(covered(v), covered(w)), cmp.Compare(v.Memory, w.Memory), cmp.Compare(v.Cores, w.Cores))
}

// needs describes the application's smallest executor.
func (a *appInfo) needs() string {
	needs := coresAndMemory(a.unit(), a.ExecutorMemory)
	for _, name := range slices.Sorted(maps.Keys(a.ExecutorResources)) {
		needs = append(needs, fmt.Sprint(a.ExecutorResources[name], " ", name))
	}
	return strings.Join(needs, " and ")
}

func (a *appInfo) tooLargeFor(w *workerInfo) string {
	has, advice := coresAndMemory(w.Cores, w.Memory), "lower executor.memory or executor.cores"
	if a.TaskCores > w.Cores {
		advice = "lower task.cpus"
	}
	for _, name := range slices.Sorted(maps.Keys(a.ExecutorResources)) {
		offered := len(w.Resources[name])
		if has = append(has, fmt.Sprint(offered, " ", name)); offered < a.ExecutorResources[name] {
			advice = fmt.Sprintf("lower executor.resource.%s.amount, or start a worker with --resource %[1]s=ADDRESSES", name)
		}
	}
	return fmt.Sprintf("no worker is large enough: an executor needs %s, and the largest worker has %s; %s", a.needs(), strings.Join(has, " and "), advice)
}

func coresAndMemory(cores int, memory int64) []string {
	if cores == 1 {
		return []string{"1 core", humanize.IBytes(uint64(memory))}
	}
	return []string{fmt.Sprint(cores, " cores"), humanize.IBytes(uint64(memory))}
}
