// Package status keeps what an application's pages and REST routes show.
//
// A Store is built from events alone, so a live run, a simulated run and an event log look the same. It
// evicts old jobs and tasks (retention.go), but they stay in the totals. Readers get copies.
package status

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/monitor/eventlog"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// Config describes a Store.
type Config struct {
	// Jobs, Stages and Tasks are the most to retain. Zero takes the default.
	Jobs, Stages, Tasks int
	// Clock is set for a run that is still going on. Without a Clock, the present is the time of the
	// latest event.
	Clock func() time.Time
	// Refresh, if set, publishes the accumulators' values. It is called before they are read.
	Refresh func()
	// Progress, if set, fetches the metrics of the running tasks from the executor at an address.
	Progress func(ctx context.Context, address string) (map[task.ID]task.Metrics, error)
}

// Store is the state of one application. It is safe for concurrent use.
type Store struct {
	config Config
	feed   *eventlog.Feed
	// asking says that some executor has yet to answer RefreshProgress.
	asking atomic.Bool

	mu  sync.Mutex
	app Application
	// now is the present, during a read.
	now       time.Time
	pools     []eventlog.Pool
	jobs      []*job // by id
	stages    map[task.StageID]*stage
	executors map[task.ExecutorID]*Executor
	// slots is the total of the live executors' slots.
	slots int
	// removed lists the executors that are gone, the earliest first.
	removed []task.ExecutorID
	// writers maps each shuffle to the latest stage that wrote all of it.
	writers      map[task.ShuffleID]*stage
	datasets     map[task.RDDID]*dataset
	accumulators []Accumulator // by id
	faults       []Fault
	losses       []Loss
	decisions    []dagscheduler.PlanAdapted
	// drainingServices holds the hosts whose shuffle service is expected to go.
	drainingServices map[string]bool
	excludedHosts    map[string]exclusion
	// successes counts tasks, and failures counts bytes.
	successes, failures budget
}

// New returns an empty store.
func New(config Config) *Store {
	config.Jobs, config.Stages = cmp.Or(config.Jobs, DefaultJobs), cmp.Or(config.Stages, DefaultStages)
	config.Tasks = cmp.Or(config.Tasks, DefaultTasks)
	s := &Store{
		config: config, stages: map[task.StageID]*stage{}, executors: map[task.ExecutorID]*Executor{},
		writers: map[task.ShuffleID]*stage{}, datasets: map[task.RDDID]*dataset{}, drainingServices: map[string]bool{},
		excludedHosts: map[string]exclusion{}, successes: budget{limit: config.Tasks}, failures: budget{limit: failureBytes},
	}
	s.feed = eventlog.NewFeed(func(events []actors.Event) { s.Add(events...) })
	return s
}

// Listen queues an event for the store. It never waits for a reader.
func (s *Store) Listen(e actors.Event) { s.feed.Listen(e) }

// Add applies events before it returns. Any order and any values are safe, since a log may have gaps.
func (s *Store) Add(events ...actors.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range events {
		// Drop the monotonic clock reading. A log has only wall-clock times, and its durations must equal
		// the live run's.
		if e.Time = e.Time.Round(0); s.app.Start.IsZero() {
			s.app.Start = e.Time
		}
		if e.Time.After(s.app.Now) {
			s.app.Now = e.Time
		}
		s.receive(e.Time, e.Value)
	}
}

func (s *Store) receive(at time.Time, event any) {
	switch e := event.(type) {
	case backend.TaskStart:
		s.onTaskStart(at, &e)
	case dagscheduler.TaskEnd:
		s.onTaskEnd(at, &e)
	case dagscheduler.JobStart:
		s.onJobStart(at, e)
	case dagscheduler.JobExtended:
		s.onJobExtended(e)
	case dagscheduler.JobEnd:
		s.onJobEnd(at, e)
	case dagscheduler.StageSubmitted:
		s.onStageSubmitted(at, e)
	case dagscheduler.StageCompleted:
		s.onStageCompleted(at, e)
	case dagscheduler.PlanAdapted:
		s.onPlanAdapted(e)
	case dagscheduler.CacheDropped:
		s.onCacheDropped(e)
	case dagscheduler.OutputsLost:
		s.onOutputsLost(e)
	case backend.ShuffleServiceDecommissioned:
		s.drainingServices[e.Host] = true
	case backend.ShuffleServiceRemoved:
		s.onShuffleServiceRemoved(at, e)
	case backend.ExecutorAdded:
		s.onExecutorAdded(at, e)
	case backend.ExecutorRemoved:
		s.onExecutorRemoved(at, e)
	case backend.ExecutorDecommissioned:
		s.executor(e.Executor).Draining = true
	case backend.ExecutorExcluded:
		s.onExecutorExcluded(at, e)
	case fault.FaultInjected:
		s.faults = keepLast(append(s.faults, Fault{at, e}), maxFaults)
	case eventlog.LogStart:
		s.app.Name, s.app.Master = e.App, e.Master
	case eventlog.ApplicationStart:
		s.onApplicationStart(e)
	case eventlog.AccumulatorUpdated:
		s.onAccumulatorUpdated(e)
	case eventlog.EventsDropped:
		s.app.DroppedEvents += e.Count
	case eventlog.ApplicationEnd:
		s.onApplicationEnd(at, e)
	}
}

// beginRead applies the queued events, locks the store and sets now. It returns the function that unlocks.
func (s *Store) beginRead() (done func()) {
	s.feed.Flush()
	s.mu.Lock()
	if s.now = s.app.Now; s.live() {
		s.now = s.config.Clock()
	}
	return s.mu.Unlock
}

func (s *Store) live() bool { return s.config.Clock != nil && !s.app.Ended }
