package taskscheduler

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/executor/task"
)

// Exclusion keeps tasks away from the executors and workers that have failed them.
type Exclusion struct {
	// Timeout is how long a failure counts against an executor in later sets, and
	// how long such a bar lasts.
	Timeout time.Duration
	// UnschedulableTimeout is how long a task that is barred everywhere waits for
	// a new executor.
	UnschedulableTimeout time.Duration
}

// Excluded is the event of an executor, or its whole worker, being barred.
type Excluded struct {
	Executor task.ExecutorID `json:"executor"`
	// Worker is empty if only the executor is barred.
	Worker string `json:"worker,omitempty"`
	// Set is empty if the bar holds for the whole application.
	Set string `json:"set,omitempty"`
}

// strikes is how often the next smaller thing must fail for something to be
// barred: one task on a worker, different tasks on an executor, or executors on a worker.
const strikes = 2

// setFailures holds the bars within one set, which never expire. A nil one has none.
type setFailures struct {
	// tasks lists those that failed on each executor.
	tasks map[*executor][]int
	// onWorker counts the failures of each task on each worker.
	onWorker map[taskOnWorker]int
	// barred counts the barred executors of each worker.
	barred map[string]int
	last   *task.Failure
}

type taskOnWorker struct {
	index  int
	worker string
}

func (f *setFailures) bars(index int, e *executor) bool {
	return f != nil && (slices.Contains(f.tasks[e], index) || f.onWorker[taskOnWorker{index, e.Worker}] >= strikes)
}

func (f *setFailures) barsAll(e *executor) bool {
	return f != nil && (len(f.tasks[e]) >= strikes || f.barred[e.Worker] >= strikes)
}

func (s *TaskScheduler) noteFailure(a *attempt, failure *task.Failure) {
	if s.config.Exclusion == nil {
		return
	}
	m, e := a.set, a.executor
	if m.failures == nil {
		m.failures = &setFailures{tasks: map[*executor][]int{}, onWorker: map[taskOnWorker]int{}, barred: map[string]int{}}
	}
	f := m.failures
	f.last = failure
	f.onWorker[taskOnWorker{a.index, e.Worker}]++
	if f.tasks[e] = append(f.tasks[e], a.index); len(f.tasks[e]) != strikes {
		return
	}
	s.out.Excluded(Excluded{Executor: a.info.Executor, Set: m.name})
	if f.barred[e.Worker]++; f.barred[e.Worker] == strikes {
		s.out.Excluded(Excluded{Executor: a.info.Executor, Worker: e.Worker, Set: m.name})
	}
}

// health holds the bars for the whole application.
type health struct {
	executors map[task.ExecutorID]*record
	workers   map[string]*record
}

type record struct {
	// expiries holds when each recent strike stops counting.
	expiries    []time.Time
	barredUntil time.Time
}

func newHealth() health {
	return health{executors: map[task.ExecutorID]*record{}, workers: map[string]*record{}}
}

func (r *record) barred(now time.Time) bool { return r != nil && now.Before(r.barredUntil) }

// strike reports whether it has just led to a bar.
func strike[K comparable](records map[K]*record, key K, now time.Time, timeout time.Duration) bool {
	if records[key] == nil {
		records[key] = &record{}
	}
	r := records[key]
	r.expiries = append(slices.DeleteFunc(r.expiries, func(t time.Time) bool { return !now.Before(t) }), now.Add(timeout))
	if len(r.expiries) < strikes || r.barred(now) {
		return false
	}
	r.expiries, r.barredUntil = nil, now.Add(timeout)
	return true
}

// blame is for a set that has succeeded: only then is it known that its failures
// were the executors' fault, and not the code's.
func (s *TaskScheduler) blame(m *TaskSetManager) {
	if m.failures == nil {
		return
	}
	now, timeout := s.out.Now(), s.config.Exclusion.Timeout
	for _, e := range inOrder(m.failures.tasks) {
		for range m.failures.tasks[e] {
			if id := e.Location.Executor; strike(s.health.executors, id, now, timeout) {
				s.out.Excluded(Excluded{Executor: id})
				if strike(s.health.workers, e.Worker, now, timeout) {
					s.out.Excluded(Excluded{Executor: id, Worker: e.Worker})
				}
			}
		}
	}
}

func inOrder[V any](executors map[*executor]V) []*executor {
	return slices.SortedFunc(maps.Keys(executors), func(a, b *executor) int { return int(a.Location.Executor - b.Location.Executor) })
}

// WorkerExcluded reports whether the application has barred a worker.
func (s *TaskScheduler) WorkerExcluded(worker string) bool {
	return s.health.workers[worker].barred(s.out.Now())
}

// excluded reports whether the executor may run no task of the set.
func (s *TaskScheduler) excluded(m *TaskSetManager, e *executor, now time.Time) bool {
	return s.config.Exclusion != nil &&
		(m.failures.barsAll(e) || s.health.executors[e.Location.Executor].barred(now) || s.health.workers[e.Worker].barred(now))
}

// checkStuck keeps a set from hanging when its next task is barred from every
// executor. An idle one is exchanged for a new one, which may be allowed.
// Dynamic allocation can also add one.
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
		if open++; !s.excluded(m, e, now) && !m.failures.bars(index, e) {
			m.stuckSince = time.Time{}
			return
		}
		if len(e.attempts) == 0 && (idle == nil || id < idle.Location.Executor) {
			idle = e
		}
	}
	switch fresh := m.stuckSince.IsZero(); {
	case fresh && open == 0:
	case idle != nil && (fresh || !m.exchanged):
		m.stuckSince, m.exchanged = now, true
		s.out.Replace(idle.Location.Executor, fmt.Sprintf("it is excluded, like every other, for partition %d of stage %d", m.Partitions[index], m.ID.Stage))
	case fresh && s.out.CanGrow():
		m.stuckSince, m.exchanged = now, false
	case fresh || now.Sub(m.stuckSince) >= s.config.Exclusion.UnschedulableTimeout:
		err := fmt.Errorf("partition %d cannot run, because failures have excluded every executor (see excludeOnFailure.enabled)", m.Partitions[index])
		if m.failures != nil {
			err = fmt.Errorf("%w; the last was: %w", err, m.failures.last)
		}
		s.abort(m, err)
	}
}
