package status

import (
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/executor/task"
)

// Executor has no End until the driver loses it or lets it go.
type Executor struct {
	ID           task.ExecutorID
	Host, Rack   string
	Cores, Slots int
	Resources    task.Resources
	Span
	// Removed is the reason for its End. Released says that it was merely idle.
	Removed  string
	Released bool
	// Excluded says that failures have barred it from the whole application, at some time.
	Draining, Excluded bool
	Tasks              Counts
	Metrics            task.Metrics
	Cached             Stored
}

// Executors returns them by id.
func (s *Store) Executors() []Executor {
	defer s.read()()
	cached := map[task.ExecutorID]Stored{}
	for _, d := range s.datasets {
		for id, copies := range d.copies {
			cached[id] = cached[id].plus(sum(copies))
		}
	}
	executors := make([]Executor, 0, len(s.executors))
	for _, id := range slices.Sorted(maps.Keys(s.executors)) {
		x := *s.executors[id]
		x.Span, x.Cached = x.at(s.now), cached[id]
		executors = append(executors, x)
	}
	return executors
}

// executor makes up one that nobody keeps, if the id is unknown or forgotten.
func (s *Store) executor(id task.ExecutorID) *Executor {
	if x := s.executors[id]; x != nil {
		return x
	}
	return &Executor{ID: id}
}

func (s *Store) onExecutorAdded(at time.Time, e backend.ExecutorAdded) {
	s.executors[e.Executor] = &Executor{ID: e.Executor, Host: e.Host, Rack: e.Rack, Cores: e.Cores, Slots: e.Slots, Resources: e.Resources, Span: Span{Start: at}}
	s.slots += e.Slots
}

func (s *Store) onExecutorRemoved(at time.Time, e backend.ExecutorRemoved) {
	x := s.executor(e.Executor)
	x.End, x.Removed, x.Released = at, e.Reason, e.Released
	s.slots -= x.Slots
	s.dropCopiesOn(x.ID)
	if s.removed = append(s.removed, x.ID); len(s.removed) > maxRemovedExecutors {
		delete(s.executors, s.removed[0])
		s.removed = s.removed[1:]
	}
}

func (s *Store) onExecutorExcluded(e backend.ExecutorExcluded) {
	if e.Set != "" {
		return
	}
	for _, x := range s.executors {
		x.Excluded = x.Excluded || x.ID == e.Executor || e.Worker != "" && x.Host == e.Worker
	}
}
