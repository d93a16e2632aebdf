package status

import (
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/executor/task"
)

// Executor describes an executor. Its End is zero until the driver loses or releases it.
type Executor struct {
	ID           task.ExecutorID
	Host, Rack   string
	Cores, Slots int
	Resources    task.Resources
	Span
	// Removed is the reason why the executor ended. Released says that the driver gave it up for being
	// idle, and Lost that it counts as a Loss.
	Removed        string
	Released, Lost bool
	// Excluded says that task failures now bar the executor from the whole application.
	Draining, Excluded bool
	Tasks              Counts
	Metrics            task.Metrics
	Work               Work
	Cached             CacheUsage
	// Log is the URL of the executor's log on its worker's pages, if the worker has any.
	Log string

	address                     string
	exclusion                   exclusion
	lostOutputs, lostPartitions int
}

// Live reports whether the driver still has the executor.
func (x Executor) Live() bool { return x.End.IsZero() }

// ExecutorTotals is the sum over some executors.
type ExecutorTotals struct {
	Count, Cores, Slots int
	Cached              CacheUsage
}

func (t ExecutorTotals) plus(x Executor) ExecutorTotals {
	return ExecutorTotals{t.Count + 1, t.Cores + x.Cores, t.Slots + x.Slots, t.Cached.plus(x.Cached)}
}

// SumExecutors returns the totals of the live executors, and the totals including the removed ones.
func SumExecutors(executors []Executor) (live, all ExecutorTotals) {
	for _, x := range executors {
		if all = all.plus(x); x.Live() {
			live = live.plus(x)
		}
	}
	return live, all
}

// Executors returns the executors, sorted by id. The most recently removed ones are included.
func (s *Store) Executors() []Executor {
	defer s.beginRead()()
	cached := map[task.ExecutorID]CacheUsage{}
	for _, d := range s.datasets {
		for id, copies := range d.copies {
			cached[id] = cached[id].plus(sum(copies))
		}
	}
	work := map[task.ExecutorID]Work{}
	for a, r := range s.running() {
		w := s.workOfTask(a, r)
		w.add(new(work[r.executor]))
		work[r.executor] = w
	}
	executors := make([]Executor, 0, len(s.executors))
	for _, id := range slices.Sorted(maps.Keys(s.executors)) {
		x := *s.executors[id]
		x.Span, x.Cached = x.at(s.now), cached[id]
		x.Excluded = x.exclusion.holdsAt(s.now) || s.excludedHosts[x.Host].holdsAt(s.now)
		x.Work.add(new(work[id]))
		executors = append(executors, x)
	}
	return executors
}

// executor never returns nil. For an unknown or forgotten id it returns a placeholder that is not stored,
// so updates to it are discarded.
func (s *Store) executor(id task.ExecutorID) *Executor {
	if x := s.executors[id]; x != nil {
		return x
	}
	return &Executor{ID: id}
}

func (s *Store) onExecutorAdded(at time.Time, e backend.ExecutorAdded) {
	s.executors[e.Executor] = &Executor{
		ID: e.Executor, Host: e.Host, Rack: e.Rack, Cores: e.Cores, Slots: e.Slots, Resources: e.Resources, Span: Span{Start: at}, Log: e.Log, address: e.Address,
	}
	s.slots += e.Slots
	delete(s.excludedHosts, e.Host) // the driver admits no executor while it excludes the worker
	if s.app.OnStandalone() {       // other masters last only as long as the application
		s.app.ClusterID = e.App
	}
}

func (s *Store) onExecutorRemoved(at time.Time, e backend.ExecutorRemoved) {
	x := s.executor(e.Executor)
	x.End, x.Removed, x.Released = at, e.Reason, e.Released
	s.slots -= x.Slots
	s.noteRemoval(x)
	s.dropCopiesOn(x.ID)
	if s.removed = append(s.removed, x.ID); len(s.removed) > MaxRemovedExecutors {
		delete(s.executors, s.removed[0])
		s.removed = s.removed[1:]
	}
}

// exclusion bars an executor or a worker from the whole application. The zero value bars nothing.
type exclusion struct {
	start time.Time
	// duration is zero in a log of the first release, and the exclusion then shows no end.
	duration time.Duration
}

func (e exclusion) holdsAt(now time.Time) bool {
	return !e.start.IsZero() && (e.duration == 0 || now.Sub(e.start) < e.duration)
}

func (s *Store) onExecutorExcluded(at time.Time, e backend.ExecutorExcluded) {
	switch {
	case e.Set != "":
	case e.Worker != "":
		s.excludedHosts[e.Worker] = exclusion{at, e.Duration}
	default:
		s.executor(e.Executor).exclusion = exclusion{at, e.Duration}
	}
}
