package status

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend/internal/monitor/eventlog"
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// Application describes a run as a whole.
type Application struct {
	ID, Name, Master, User, GoVersion string
	// ClusterID is the id that a standalone master has given the application. It is known once an executor
	// has registered.
	ClusterID string
	Span
	Now time.Time
	// A log that is neither Live nor Ended was cut off, or is still being written.
	Ended, Live bool
	// Outcome is Succeeded, or Failed with an Error. It is empty until the application has ended, and
	// for a log that does not say.
	Outcome        State
	Error          string
	Fair           bool
	ExecutorMemory int64
	Settings       []eventlog.Setting
	// The totals include jobs and tasks that are no longer retained. Stages and Tasks count attempts.
	Jobs, Stages, Tasks          Counts
	Metrics                      task.Metrics
	Work                         Work
	ForgottenJobs, DroppedEvents int
	// Losses counts the executors and shuffle services that were lost.
	Losses int
}

// Simulated reports whether the application's times are virtual.
func (a Application) Simulated() bool { return strings.HasPrefix(a.Master, "sim") }

// OnStandalone reports whether the application runs on a standalone cluster that outlasts it.
func (a Application) OnStandalone() bool { return strings.HasPrefix(a.Master, "vonk://") }

// Pool is a scheduling pool, with the totals of its retained jobs.
type Pool struct {
	eventlog.Pool
	Jobs, Tasks Counts
	RunTime     time.Duration
}

// Accumulator is an accumulator with its latest value, as text.
type Accumulator eventlog.AccumulatorUpdated

// Fault is an injected fault, and the time when it landed.
type Fault struct {
	Time time.Time
	fault.FaultInjected
}

// Application returns the totals and the settings.
func (s *Store) Application() Application {
	defer s.beginRead()()
	app := s.app
	app.Span, app.Now, app.Live = app.at(s.now), s.now, s.live()
	for a, r := range s.running() {
		app.Work.add(new(s.workOfTask(a, r)))
	}
	return app
}

// Pools returns the pools that are defined or used, sorted by name.
func (s *Store) Pools() (pools []Pool) {
	defer s.beginRead()()
	byName := map[string]*Pool{}
	for _, definition := range s.pools {
		byName[definition.Name] = &Pool{Pool: definition}
	}
	named := func(name string) *Pool {
		if byName[name] == nil {
			byName[name] = &Pool{Pool: eventlog.Pool{Name: name, Weight: 1}}
		}
		return byName[name]
	}
	named(taskscheduler.DefaultPool)
	for _, j := range s.jobs {
		named(j.Pool).Jobs.add(j.State, 1)
	}
	for _, st := range s.stages {
		pool := named(st.pool)
		for _, a := range st.attempts {
			pool.Tasks.merge(a.Tasks)
			pool.RunTime += s.workOf(a).RunTime
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		pools = append(pools, *byName[name])
	}
	return pools
}

// Accumulators returns the accumulators, the oldest first.
func (s *Store) Accumulators() []Accumulator {
	if s.config.Refresh != nil {
		s.config.Refresh()
	}
	defer s.beginRead()()
	return slices.Clone(s.accumulators)
}

func (s *Store) onApplicationStart(e eventlog.ApplicationStart) {
	app := &s.app
	app.ID, app.Name, app.Master, app.User, app.GoVersion = e.ID, e.Name, e.Master, e.User, e.GoVersion
	app.Fair, app.ExecutorMemory, app.Settings, s.pools = e.Fair, e.ExecutorMemory, e.Settings, e.Pools
}

// onApplicationEnd ends the running tasks, stages and jobs, since the schedulers have stopped and will
// never report their ends.
func (s *Store) onApplicationEnd(at time.Time, e eventlog.ApplicationEnd) {
	const cause = "the application ended"
	var ends []dagscheduler.TaskEnd
	for _, a := range s.attempts() {
		for r := range a.running() {
			info := dagscheduler.TaskInfo{Task: r.id, Stage: a.ID.Stage, StageAttempt: a.ID.Attempt, Partition: int(r.partition), Executor: r.executor}
			ends = append(ends, dagscheduler.TaskEnd{TaskInfo: info, Failure: task.Killed, Error: cause})
		}
	}
	for i := range ends {
		s.onTaskEnd(at, &ends[i])
	}
	if s.app.DroppedEvents == 0 { // otherwise a job may have succeeded unseen
		for _, a := range s.attempts() {
			s.onStageCompleted(at, dagscheduler.StageCompleted{Stage: a.ID.Stage, Attempt: a.ID.Attempt, Error: cause})
		}
		for _, j := range slices.Clone(s.jobs) {
			s.onJobEnd(at, dagscheduler.JobEnd{Job: j.ID, Error: cmp.Or(e.Error, cause)})
		}
	}
	s.app.Ended, s.app.End, s.app.Outcome, s.app.Error = true, at, State(e.Outcome), e.Error
}

func (s *Store) onAccumulatorUpdated(e eventlog.AccumulatorUpdated) {
	i, known := slices.BinarySearchFunc(s.accumulators, e.ID, func(a Accumulator, id int64) int { return cmp.Compare(a.ID, id) })
	if known {
		s.accumulators[i] = Accumulator(e)
		return
	}
	s.accumulators = keepLast(slices.Insert(s.accumulators, i, Accumulator(e)), maxAccumulators)
}
