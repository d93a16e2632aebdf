package master

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vonk/vonk/backend/internal/standalone"
)

// This file chooses the worker for a driver, and says why there is none.

func (w *workerInfo) launchesDrivers() bool { return w.Version >= standalone.Version }

// idle returns the worker as it would be with nothing on it but the given share.
func (w *workerInfo) idle(taken share) *workerInfo {
	return &workerInfo{WorkerDescription: w.WorkerDescription, freeCores: w.Cores - taken.cores, freeMemory: w.Memory - taken.memory}
}

func (w *workerInfo) takenByDrivers() (sum share) {
	for _, taken := range w.drivers {
		sum = sum.plus(taken)
	}
	return sum
}

// firstWorker returns the match with the most free cores, or nil. It skips draining workers.
func (m *Master) firstWorker(match func(*workerInfo) bool) (found *workerInfo) {
	m.ranked.Ascend(func(w *workerInfo) bool {
		if match(w) {
			found = w
		}
		return found == nil
	})
	return found
}

func (s *submission) driverFits(w *workerInfo) bool {
	d := s.record.Driver
	return w.launchesDrivers() && w.Platform == d.Platform && w.freeCores >= d.Cores && w.freeMemory >= d.Memory
}

// executorFits reports whether some worker could run an executor of the submission, if each worker had
// only its share taken, and the host had the extra share taken too.
func (m *Master) executorFits(s *submission, taken func(*workerInfo) share, host *workerInfo, extra share) bool {
	return m.firstWorker(func(w *workerInfo) bool {
		if w == host {
			return s.executor.room(w.idle(taken(w).plus(extra))) > 0
		}
		return s.executor.room(w.idle(taken(w))) > 0
	}) != nil
}

// hostFor returns the worker for the next attempt, or nil. Drivers never take the last room for an executor
// of any running submission, because they would then wait for each other for ever.
func (m *Master) hostFor(s *submission) *workerInfo {
	fits := func(other *submission, host *workerInfo) bool {
		return m.executorFits(other, (*workerInfo).takenByDrivers, host, shareOf(*s.record.Driver))
	}
	if m.firstWorker(s.driverFits) == nil || !fits(s, nil) {
		return nil
	}
	protected := slices.DeleteFunc(slices.Clone(m.submissions), func(other *submission) bool { return other != s && (!other.running() || !fits(other, nil)) })
	suits := func(w *workerInfo) bool {
		return s.driverFits(w) && !slices.ContainsFunc(protected, func(other *submission) bool { return !fits(other, w) })
	}
	// The fault may have been that machine's.
	if elsewhere := m.firstWorker(func(w *workerInfo) bool { return w.ID != s.latest().Worker && suits(w) }); elsewhere != nil {
		return elsewhere
	}
	return m.firstWorker(suits)
}

// whyUnfit says why the workers could not run a submission even if they were idle, or is empty.
func (m *Master) whyUnfit(s *submission) string {
	d, nothing := s.record.Driver, func(*workerInfo) share { return share{} }
	first, some := m.ranked.Min()
	able := m.firstWorker((*workerInfo).launchesDrivers)
	host := m.largestWorker(&appInfo{}, func(w *workerInfo) bool { return w.launchesDrivers() && w.Platform == d.Platform })
	switch {
	case len(m.workerByAddress) == 0:
		return noWorkers
	case !some:
		return allDraining
	case able == nil:
		return fmt.Sprintf("no worker can launch a driver: %s is of the first release, with version 1 of the cluster's protocol, and this master has version %d; upgrade a worker", first.ID, standalone.Version)
	case host == nil:
		return fmt.Sprintf("the program is built for %s, and the workers run %s: submit its package, or build it for them", d.Platform, able.Platform)
	case m.firstWorker(func(w *workerInfo) bool { return s.driverFits(w.idle(share{})) }) == nil:
		return fmt.Sprintf("no worker is large enough: the driver needs %s, and the largest worker has %s; lower driver.memory or driver.cores",
			describeShare(shareOf(*d)), describeShare(share{host.Cores, host.Memory}))
	case !m.executorFits(s, nothing, nil, share{}):
		return s.executor.tooLargeFor(m.largestWorker(s.executor, func(w *workerInfo) bool { return w.Platform == d.Platform }))
	case m.firstWorker(func(w *workerInfo) bool {
		return s.driverFits(w.idle(share{})) && m.executorFits(s, nothing, w, shareOf(*d))
	}) == nil:
		return s.executor.noRoomBeside(shareOf(*d))
	}
	return ""
}

// largestWorker returns nil if no worker matches.
func (m *Master) largestWorker(by *appInfo, match func(*workerInfo) bool) (largest *workerInfo) {
	m.ranked.Ascend(func(w *workerInfo) bool {
		if match(w) && (largest == nil || by.compareSize(w, largest) > 0) {
			largest = w
		}
		return true
	})
	return largest
}

func describeShare(s share) string { return strings.Join(coresAndMemory(s.cores, s.memory), " and ") }

func (a *appInfo) noRoomBeside(driver share) string {
	return fmt.Sprintf("no worker is large enough: the driver takes %s, which leaves no room for an executor with %s; add a worker, or lower driver.memory, executor.memory or their cores",
		describeShare(driver), describeShare(share{a.unit(), a.ExecutorMemory}))
}

// whyNoDriver says why a submission has no running attempt.
func (m *Master) whyNoDriver(s *submission) string {
	switch last := s.latest(); {
	case m.recovery != nil:
		return recovering
	case s.pause.Pending():
		return fmt.Sprintf("attempt %d failed, and the next starts soon: %s", last.Number, last.Reason)
	case !s.hasFiles() && s.fruitlessRounds > 0:
		return "no registered worker has its files, and a lost worker may yet come back: " + s.copyError
	case !s.hasFiles():
		return cmp.Or(m.whyUnfit(s), "its files are being copied")
	}
	return cmp.Or(m.whyUnfit(s), busy)
}
