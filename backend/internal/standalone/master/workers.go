package master

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// workerInfo is the Master's view of a worker.
type workerInfo struct {
	standalone.WorkerDescription
	link      actors.Ref
	executors map[standalone.ExecutorKey]*executorInfo
	// freeCores and draining change only inside Master.rerank.
	freeCores  int
	draining   bool
	freeMemory int64
	// taken holds the resource addresses that the worker's executors are using.
	taken task.Resources
	// drivers holds the launched drivers whose processes have not ended.
	drivers map[standalone.DriverKey]share
	removed bool
}

// byID puts worker/2 before worker/10. Every master sorts the workers alike.
func byID(a, b *workerInfo) int {
	return cmp.Or(cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Address, b.Address))
}

func byRank(a, b *workerInfo) int {
	if a.freeCores != b.freeCores {
		return cmp.Compare(b.freeCores, a.freeCores)
	}
	return byID(a, b)
}

func (w *workerInfo) available() bool { return !w.draining && !w.removed }

// rerank makes a change that may move a worker in the ranking, or out of it.
func (m *Master) rerank(w *workerInfo, change func()) {
	m.ranked.Delete(w)
	if change(); w.available() {
		m.ranked.ReplaceOrInsert(w)
	}
}

func (w *workerInfo) inOrder() []*executorInfo {
	return slices.SortedFunc(maps.Values(w.executors), func(a, b *executorInfo) int { return a.Compare(b.ExecutorKey) })
}

// pick returns the first free addresses of each resource, in the given amounts.
func (w *workerInfo) pick(amounts map[string]int) task.Resources {
	if len(amounts) == 0 {
		return nil
	}
	picked := task.Resources{}
	for name, amount := range amounts {
		picked[name] = without(w.Resources[name], w.taken[name])[:amount]
	}
	return picked
}

func without(addresses, others []string) []string {
	return slices.DeleteFunc(slices.Clone(addresses), func(address string) bool { return slices.Contains(others, address) })
}

func (m *Master) onRegisterWorker(ctx actors.Context, msg standalone.RegisterWorker) {
	d := msg.Worker
	w, expected := m.workerByAddress[d.Address], m.recovery.answered(workerKey(d.Address), d.ID)
	switch {
	case w == nil:
		w = &workerInfo{WorkerDescription: d, freeCores: d.Cores, freeMemory: d.Memory, executors: map[standalone.ExecutorKey]*executorInfo{}, taken: task.Resources{}}
		m.workerByAddress[d.Address] = w
		if !expected {
			m.put(workerRecord{ID: d.ID, Address: d.Address})
		}
		ctx.Log().Info().Msgf("registered %s", w.ID)
	case w.ID != d.ID:
		m.reply(ctx, standalone.RegisterWorkerFailed{Reason: fmt.Sprintf("%s is registered at %s already", w.ID, w.Address)})
		return
	case w.link != ctx.Sender(): // the worker saw its old link end before the master did
		rpcenv.Disconnect(ctx, w.link)
		delete(m.workerByLink, w.link)
	}
	w.link, m.workerByLink[ctx.Sender()] = ctx.Sender(), w
	m.proveLeadership()
	m.reply(ctx, standalone.RegisteredWorker{Term: m.term, UI: m.config.UI})
	m.reconcileWorker(ctx, w, msg.Executors, expected)
	m.reconcileDrivers(ctx, w, msg.Drivers)
	m.reconcileCopies(ctx, w, msg.Kept)
	m.setDraining(w, msg.Draining)
	m.freed = append(m.freed, w)
}

// reconcileWorker brings the master's records in line with the executors that a registering worker
// lists. Messages may have been lost with the worker's previous link.
func (m *Master) reconcileWorker(ctx actors.Context, w *workerInfo, listed []standalone.ExecutorDescription, expected bool) {
	for _, e := range w.inOrder() {
		if !slices.ContainsFunc(listed, func(d standalone.ExecutorDescription) bool { return d.ExecutorKey == e.ExecutorKey }) {
			m.removeExecutor(e, "it ended while "+w.ID+" was out of reach", false)
		}
	}
	for _, d := range listed {
		e := w.executors[d.ExecutorKey]
		if e == nil {
			e = m.adopt(ctx, w, d, expected)
		}
		if d.Running && !e.Running {
			e.started(ctx.Now())
		}
		if e.Killed = e.Killed || d.Killed || e.app.removed; e.Killed && !d.Killed {
			m.send(w.link, standalone.KillExecutor{ExecutorKey: e.ExecutorKey})
		}
	}
}

// adopt records an executor that this master did not launch. If the stored state did not list the
// worker, the executor belongs to no live application. It still holds its cores and memory until it
// has ended.
func (m *Master) adopt(ctx actors.Context, w *workerInfo, d standalone.ExecutorDescription, expected bool) *executorInfo {
	app := m.findApp(func(a *appInfo) bool { return a.record.ID == d.App })
	if app == nil || !expected {
		app = newAppInfo(appRecord{ID: d.App})
		app.removed = true
	}
	d.Running = false // until the caller has noted the start
	return m.addExecutor(ctx, app, w, d)
}

func (m *Master) onWorkerDraining(ctx actors.Context) {
	if w := m.workerByLink[ctx.Sender()]; w != nil {
		ctx.Log().Info().Msgf("%s is draining", w.ID)
		m.setDraining(w, true)
	}
}

func (m *Master) setDraining(w *workerInfo, draining bool) {
	m.rerank(w, func() { w.draining = draining })
	for _, e := range w.inOrder() {
		if draining && !e.draining {
			e.draining = true
			e.deactivate()
			m.tell(e.app, standalone.ExecutorDraining{ExecutorKey: e.ExecutorKey})
		}
	}
}

func (m *Master) removeWorker(ctx actors.Context, w *workerInfo, cause error) {
	if w.draining && len(w.executors) == 0 {
		ctx.Log().Info().Msgf("%s has left", w.ID)
	} else {
		m.noteLoss(ctx, standalone.LostWorker{ID: w.ID, Address: w.Address, Reason: cause.Error(), Executors: len(w.executors)})
	}
	m.rerank(w, func() { w.removed = true })
	delete(m.workerByLink, w.link)
	delete(m.workerByAddress, w.Address)
	m.erase(workerKey(w.Address))
	for _, e := range w.inOrder() {
		m.removeExecutor(e, fmt.Sprintf("its worker was lost: %v", cause), false)
	}
	m.loseDrivers(ctx, w, cause)
	for _, app := range m.apps {
		delete(app.failedAt, w)
	}
}
