package taskscheduler

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/executor/task"
)

// Exclusion keeps tasks away from the executors and workers on which tasks have failed.
type Exclusion struct {
	// Timeout is how long a failure counts against an executor in later sets, and how long an
	// exclusion from the whole application lasts.
	Timeout time.Duration
	// UnschedulableTimeout is how long a task that is excluded from every executor waits for a new
	// executor.
	UnschedulableTimeout time.Duration
}

// Excluded says that an executor, or its whole worker, has been excluded.
type Excluded struct {
	Executor task.ExecutorID `json:"executor"`
	// Worker is empty if only the executor is excluded.
	Worker string `json:"worker,omitempty"`
	// Set is empty if the exclusion holds for the whole application.
	Set string `json:"set,omitempty"`
	// Duration is how long an exclusion from the whole application lasts. A worker's exclusion also ends if a new
	// executor is admitted there.
	Duration time.Duration `json:"durationNanos,omitempty"`
}

// failureLimit is the threshold of every exclusion. A task is excluded from a worker after failing
// there this often. An executor is excluded after this many different tasks have failed on it, and a
// worker after this many of its executors are excluded.
const failureLimit = 2

// setFailures holds the exclusions within one set, which never expire. A nil setFailures excludes
// nothing.
type setFailures struct {
	// tasks lists the tasks that have failed on each executor.
	tasks map[*executor][]int
	// onWorker counts the failures of each task on each worker.
	onWorker map[taskOnWorker]int
	// excluded counts the excluded executors of each worker.
	excluded map[string]int
	// last is the latest failure, and replacedAfter the latest failure at the time when an executor was last replaced.
	last, replacedAfter *task.Failure
}

type taskOnWorker struct {
	index  int
	worker string
}

func (f *setFailures) excludes(index int, e *executor) bool {
	return f != nil && (slices.Contains(f.tasks[e], index) || f.onWorker[taskOnWorker{index, e.Worker}] >= failureLimit)
}

func (f *setFailures) excludesAll(e *executor) bool {
	return f != nil && (len(f.tasks[e]) >= failureLimit || f.excluded[e.Worker] >= failureLimit)
}

func (s *TaskScheduler) noteFailure(a *attempt, failure *task.Failure) {
	if s.config.Exclusion == nil {
		return
	}
	m, e := a.set, a.executor
	if m.failures == nil {
		m.failures = &setFailures{tasks: map[*executor][]int{}, onWorker: map[taskOnWorker]int{}, excluded: map[string]int{}}
	}
	f := m.failures
	f.last = failure
	f.onWorker[taskOnWorker{a.index, e.Worker}]++
	if f.tasks[e] = append(f.tasks[e], a.index); len(f.tasks[e]) != failureLimit {
		return
	}
	s.out.Excluded(Excluded{Executor: a.info.Executor, Set: m.name})
	if f.excluded[e.Worker]++; f.excluded[e.Worker] == failureLimit {
		s.out.Excluded(Excluded{Executor: a.info.Executor, Worker: e.Worker, Set: m.name})
	}
}

// health holds the exclusions for the whole application.
type health struct {
	executors map[task.ExecutorID]*record
	workers   map[string]*record
}

type record struct {
	// expiries holds when each recent failure stops counting.
	expiries      []time.Time
	excludedUntil time.Time
}

func newHealth() health {
	return health{executors: map[task.ExecutorID]*record{}, workers: map[string]*record{}}
}

func (r *record) excluded(now time.Time) bool { return r != nil && now.Before(r.excludedUntil) }

// countFailure counts a failure against an executor or a worker, and reports whether that has just
// excluded it.
func countFailure[K comparable](records map[K]*record, key K, now time.Time, timeout time.Duration) bool {
	if records[key] == nil {
		records[key] = &record{}
	}
	r := records[key]
	r.expiries = append(slices.DeleteFunc(r.expiries, func(t time.Time) bool { return !now.Before(t) }), now.Add(timeout))
	if len(r.expiries) < failureLimit || r.excluded(now) {
		return false
	}
	r.expiries, r.excludedUntil = nil, now.Add(timeout)
	return true
}

// chargeFailures counts a set's failures against their executors, for the whole application. It runs
// when the set has succeeded, because only then is it known that the code was not at fault.
func (s *TaskScheduler) chargeFailures(m *TaskSetManager) {
	if m.failures == nil {
		return
	}
	now, timeout := s.out.Now(), s.config.Exclusion.Timeout
	for _, e := range inOrder(m.failures.tasks) {
		for range m.failures.tasks[e] {
			if id := e.Location.Executor; countFailure(s.health.executors, id, now, timeout) {
				s.out.Excluded(Excluded{Executor: id, Duration: timeout})
				if countFailure(s.health.workers, e.Worker, now, timeout) {
					s.out.Excluded(Excluded{Executor: id, Worker: e.Worker, Duration: timeout})
				}
			}
		}
	}
}

func inOrder[V any](executors map[*executor]V) []*executor {
	return slices.SortedFunc(maps.Keys(executors), func(a, b *executor) int { return int(a.Location.Executor - b.Location.Executor) })
}

// AdmitWorker reports whether a new executor may join from a worker. If only excluded workers have open
// executors, the worker's exclusion is lifted, since refusing every new executor would end the application.
func (s *TaskScheduler) AdmitWorker(worker string) bool {
	now := s.out.Now()
	if !s.health.workers[worker].excluded(now) {
		return true
	}
	for _, e := range s.executors { // in any order: the outcome is the same
		if !e.closed && !s.health.workers[e.Worker].excluded(now) {
			return false
		}
	}
	delete(s.health.workers, worker)
	return true
}

// excluded reports whether the executor may run no task of the set.
func (s *TaskScheduler) excluded(m *TaskSetManager, e *executor, now time.Time) bool {
	return s.config.Exclusion != nil &&
		(m.failures.excludesAll(e) || s.health.executors[e.Location.Executor].excluded(now) || s.health.workers[e.Worker].excluded(now))
}

// checkStuck keeps a set from hanging when its next task is excluded from every executor. It has an
// idle executor replaced by a new one, which may be allowed to run the task, or waits for dynamic
// allocation to add one. Failing both, it aborts the set.
func (s *TaskScheduler) checkStuck(m *TaskSetManager, now time.Time) {
	index, pending := m.queue.next()
	if s.config.Exclusion == nil || !pending {
		return
	}
	var idle *executor
	open := 0
	for id, e := range s.executors { // in any order: the outcome is the same
		if e.closed {
			continue
		}
		if open++; !s.excluded(m, e, now) && !m.failures.excludes(index, e) {
			m.stuckSince = time.Time{}
			return
		}
		if len(e.attempts) == 0 && (idle == nil || id < idle.Location.Executor) {
			idle = e
		}
	}
	switch fresh := m.stuckSince.IsZero(); {
	case fresh && open == 0:
	case fresh && m.failures != nil && m.failures.replacedAfter == m.failures.last:
		// Another task has started since the replacement, perhaps to make up for the replaced executor's map output.
		// One more replacement would only repeat that.
		m.stuckSince, m.replaced = now, true
	case idle != nil && (fresh || !m.replaced):
		if m.stuckSince, m.replaced = now, true; m.failures != nil {
			m.failures.replacedAfter = m.failures.last
		}
		s.out.Replace(idle.Location.Executor, fmt.Sprintf("it is excluded, like every other, for partition %d of stage %d", m.Partitions[index], m.ID.Stage))
	case fresh && s.out.CanGrow():
		m.stuckSince, m.replaced = now, false
	case fresh || now.Sub(m.stuckSince) >= s.config.Exclusion.UnschedulableTimeout:
		err := fmt.Errorf("partition %d cannot run, because failures have excluded every executor (see excludeOnFailure.enabled)", m.Partitions[index])
		if m.failures != nil {
			err = fmt.Errorf("%w; the last was: %w", err, m.failures.last)
		}
		s.abort(m, err)
	}
}
