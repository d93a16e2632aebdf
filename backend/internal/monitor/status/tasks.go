package status

import (
	"slices"
	"sort"
	"time"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// Task is one attempt at a partition. Its span is on the driver's clock.
type Task struct {
	ID                 task.ID
	Set                task.StageAttempt
	Partition, Attempt int
	Executor           task.ExecutorID
	Host               string
	State              State
	Span
	Locality string
	// Again says that the partition had been launched before.
	Speculative, Again bool
	Failure            task.FailureKind
	// Error ends with the stack, if the task panicked.
	Error string
	// The Metrics of a running task are what RefreshProgress has last heard of it, if anything.
	Metrics task.Metrics
}

// taskRecord is a task as it is stored. It has no pointers, so the garbage collector does not scan it.
type taskRecord struct {
	id       task.ID
	executor task.ExecutorID
	// from and to count from the start of the stage attempt.
	from, to           time.Duration
	partition, attempt int32
	// locality is an index into localities.
	locality                                    uint8
	running, failed, killed, speculative, again bool
	metrics                                     task.Metrics
}

var localities = []string{"none", "any", "process", "node", "rack"}

func (r *taskRecord) state() State {
	switch {
	case r.running:
		return Running
	case r.killed:
		return Killed
	case r.failed:
		return Failed
	}
	return Succeeded
}

func (a *attempt) find(id task.ID) (int, bool) {
	i := sort.Search(len(a.tasks), func(i int) bool { return a.tasks[i].id >= id })
	return i, i < len(a.tasks) && a.tasks[i].id == id
}

// Task returns false if the task is unknown or no longer retained.
func (s *Store) Task(id task.ID) (Task, bool) {
	defer s.beginRead()()
	for _, a := range s.attempts() {
		if i, known := a.find(id); known {
			return s.viewTask(a, &a.tasks[i]), true
		}
	}
	return Task{}, false
}

func (s *Store) viewTask(a *attempt, r *taskRecord) Task {
	t := Task{
		ID: r.id, Set: a.ID, Partition: int(r.partition), Attempt: int(r.attempt), Executor: r.executor, Host: s.executor(r.executor).Host,
		State: r.state(), Span: Span{Start: a.Start.Add(r.from), Duration: s.duration(a, r)}, Locality: localities[r.locality],
		Speculative: r.speculative, Again: r.again, Failure: a.errors[r.id].Kind, Error: a.errors[r.id].Message, Metrics: r.metrics,
	}
	if !r.running {
		t.End = a.Start.Add(r.to)
	}
	return t
}

func (s *Store) duration(a *attempt, r *taskRecord) time.Duration {
	if r.running {
		return max(s.now.Sub(a.Start)-r.from, 0)
	}
	return max(r.to-r.from, 0)
}

func (s *Store) onTaskStart(at time.Time, e *backend.TaskStart) {
	a := s.attempt(e.Stage, e.StageAttempt)
	if a == nil || len(a.tasks) > 0 && a.tasks[len(a.tasks)-1].id >= e.Task {
		return
	}
	if n := len(a.tasks); n == cap(a.tasks) { // grow in steps, as a stage may fail before it launches most tasks
		a.tasks = slices.Grow(a.tasks, max(min(n+16, a.Partitions-a.Tasks.Total()), 1))
	}
	first := a.stage.launched.add(e.Partition)
	a.tasks = append(a.tasks, taskRecord{
		id: e.Task, executor: e.Executor, from: at.Sub(a.Start), partition: int32(e.Partition), attempt: int32(e.Attempt),
		locality: uint8(max(slices.Index(localities, e.Locality), 0)), running: true, speculative: e.Speculative, again: !e.Speculative && (a.again || !first),
	})
	a.Tasks.Running++
	s.app.Tasks.Running++
	s.executor(e.Executor).Tasks.Running++
}

func (s *Store) onTaskEnd(at time.Time, e *dagscheduler.TaskEnd) {
	s.onCacheChanges(e.Cache)
	a := s.attempt(e.Stage, e.StageAttempt)
	if a == nil {
		return
	}
	i, known := a.find(e.Task)
	if !known || !a.tasks[i].running {
		return
	}
	r := &a.tasks[i]
	r.to, r.metrics, r.running, r.failed, r.killed = at.Sub(a.Start), e.Metrics, false, e.Failure != "", e.Failure == task.Killed
	x, state := s.executor(r.executor), r.state()
	a.Tasks.end(state)
	x.Tasks.end(state)
	s.app.Tasks.end(state)
	addMetrics(&a.Metrics, &r.metrics)
	addMetrics(&x.Metrics, &r.metrics)
	addMetrics(&s.app.Metrics, &r.metrics)
	work := s.workOfTask(a, r)
	a.Work.add(&work)
	x.Work.add(&work)
	s.app.Work.add(&work)
	if r.failed {
		if a.errors == nil {
			a.errors = map[task.ID]task.Failure{}
		}
		a.errors[r.id] = task.Failure{Kind: e.Failure, Message: truncateError(e.Error)}
	} else if a.successes.add(r); a.done.add(int(r.partition)) {
		a.Done++
	}
	s.chargeBudget(a, r)
}
