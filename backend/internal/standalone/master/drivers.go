package master

import (
	"fmt"
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
)

// This file keeps the Master's view of the drivers' processes in line with the workers'.

// share is what a driver takes of its worker, until its process has ended.
type share struct {
	cores  int
	memory int64
}

func shareOf(d standalone.DriverDescription) share { return share{d.Cores, d.Memory} }

func (s share) plus(other share) share { return share{s.cores + other.cores, s.memory + other.memory} }

func (w *workerInfo) runs(key standalone.DriverKey) bool {
	_, booked := w.drivers[key]
	return booked
}

func (m *Master) book(w *workerInfo, key standalone.DriverKey, d standalone.DriverDescription) {
	if w.runs(key) {
		return
	}
	if w.drivers == nil {
		w.drivers = map[standalone.DriverKey]share{}
	}
	w.drivers[key] = shareOf(d)
	m.rerank(w, func() { w.freeCores -= d.Cores })
	w.freeMemory -= d.Memory
}

func (m *Master) unbook(w *workerInfo, key standalone.DriverKey) {
	taken := w.drivers[key]
	delete(w.drivers, key)
	m.rerank(w, func() { w.freeCores += taken.cores })
	w.freeMemory += taken.memory
	m.freed = append(m.freed, w)
}

func (m *Master) onDriverStateChanged(ctx actors.Context, msg standalone.DriverStateChanged) {
	if w := m.workerByLink[ctx.Sender()]; w != nil {
		m.onDriverExit(ctx, w, msg.DriverKey, msg.Exit)
	}
}

func (m *Master) onDriverExit(ctx actors.Context, w *workerInfo, key standalone.DriverKey, exit standalone.DriverExit) {
	m.unbook(w, key)
	// An attempt that was given up may have succeeded after all. That counts until a successor has started.
	if s := m.submissionByID(key.App); s != nil && s.driverKey() == key && (s.running() || exit.Code == 0) {
		m.endAttempt(ctx, s, exit)
	}
	m.proveLeadership() // or a deposed master could take the news from the leader
	m.send(w.link, standalone.ForgetDriver{DriverKey: key})
}

// reconcileDrivers handles the drivers that a registering worker lists. The worker lists a driver until a
// master has stored its end, so a launch that is missing never reached the worker.
func (m *Master) reconcileDrivers(ctx actors.Context, w *workerInfo, listed []standalone.DriverReport) {
	missing := func(key standalone.DriverKey) bool {
		return !slices.ContainsFunc(listed, func(r standalone.DriverReport) bool { return r.DriverKey == key })
	}
	for _, key := range slices.SortedFunc(maps.Keys(w.drivers), standalone.DriverKey.Compare) {
		if missing(key) {
			m.unbook(w, key)
		}
	}
	for _, s := range slices.Clone(m.submissions) {
		if s.running() && s.latest().Worker == w.ID && missing(s.driverKey()) {
			m.endAttempt(ctx, s, standalone.DriverExit{Code: -1, Reason: "the request did not reach " + w.ID, NeverRan: true})
		}
	}
	for _, report := range listed {
		m.adoptDriver(ctx, w, report)
		if report.Exit != nil {
			m.onDriverExit(ctx, w, report.DriverKey, *report.Exit)
			continue
		}
		m.book(w, report.DriverKey, report.Driver)
		if s := m.runningAs(report.DriverKey); s != nil {
			s.worker = w
			s.workerLost.clear()
		} else {
			m.send(w.link, standalone.KillDriver{DriverKey: report.DriverKey, AtOnce: true})
		}
	}
}

// adoptDriver takes over an attempt that a master with another store, or with none, has launched. An
// attempt that is missing from this master's own store ended long ago.
func (m *Master) adoptDriver(ctx actors.Context, w *workerInfo, report standalone.DriverReport) {
	if m.config.Files == nil || report.Term.SameCluster(m.term) || m.isOver(report.DriverKey) || m.runningAs(report.DriverKey) != nil {
		return
	}
	s := m.submissionByToken(report.Driver.Token)
	switch {
	case s == nil:
		s = newSubmission(m.newSubmissionRecord(ctx, report.App, report.Driver))
		m.addSubmission(ctx, s)
	case s.record.ID != report.App: // the submitter has repeated its request to this master
		return
	case s.running():
		m.closeAttempt(ctx, s, standalone.Failed, fmt.Sprintf("attempt %d has replaced it", report.Attempt))
	}
	m.openAttempt(ctx, s, w, report.Attempt)
}

// loseDrivers gives a lost worker a moment to come back. Its drivers are then still running if the
// master was the one that hung.
func (m *Master) loseDrivers(ctx actors.Context, w *workerInfo, cause error) {
	for _, s := range m.submissions {
		if s.dropHolder(w); s.worker == w {
			s.worker = nil
			s.workerLost.begin(ctx, fmt.Sprintf("its worker was lost: %v", cause))
		}
	}
}
