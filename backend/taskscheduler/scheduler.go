// Package taskscheduler matches tasks to free cores, and retries those that
// fail. It is part of the engine: programs use package rdd.
//
// A [TaskScheduler] is plain state, owned by the DriverEndpoint. It keeps a
// TaskSetManager for each stage attempt, and serves them in FIFO order: the
// oldest job first, and within a job the lowest stage. It sends nothing itself,
// but tells its [Outbox] what has to happen.
package taskscheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// Outbox carries out a TaskScheduler's decisions. It must not call back.
type Outbox interface {
	Launch(dagscheduler.TaskInfo, task.Description)
	Kill(executor task.ExecutorID, id task.ID, reason string)
	// Forget tells an executor that it will not need a set's plan again.
	Forget(task.ExecutorID, task.StageAttempt)
	Completed(dagscheduler.CompletionEvent)
	Resubmitted(dagscheduler.Resubmitted)
	Failed(dagscheduler.TaskSetFailed)
}

// Config holds the settings that bear on tasks.
type Config struct {
	// MaxFailures is how many counted failures of one task abort its set.
	MaxFailures int
	// MaxResultSize bounds the results of one set, in bytes. Zero means no limit.
	MaxResultSize int64
	// MaxTaskSize bounds an encoded task, in bytes.
	MaxTaskSize int
	// LocalityWait is how often the owner calls LocalityWaitPassed while the
	// scheduler is Choosy.
	LocalityWait time.Duration
}

// TaskScheduler knows the executors, the task sets and the running tasks.
type TaskScheduler struct {
	config Config
	out    Outbox

	executors map[task.ExecutorID]*executor
	// free lists the executors that have a free core, in no special order.
	free []*executor
	// sets is in order of priority. A zombie stays until its last task ends.
	sets     []*TaskSetManager
	attempts map[task.ID]*attempt
	nextTask task.ID
}

type executor struct {
	location task.Location
	// host is the host in the location's address.
	host      string
	freeCores int
	// freeAt is the place in TaskScheduler.free, while freeCores is not zero.
	freeAt   int
	attempts map[task.ID]*attempt
}

// attempt is a task from its launch until its outcome is known.
type attempt struct {
	info     dagscheduler.TaskInfo
	set      *TaskSetManager
	index    int
	executor *executor
	// holdsCore is false while the driver fetches a large result.
	holdsCore   bool
	resultBytes int64
}

// New returns a scheduler with no executors.
func New(config Config, out Outbox) *TaskScheduler {
	return &TaskScheduler{config: config, out: out, executors: map[task.ExecutorID]*executor{}, attempts: map[task.ID]*attempt{}}
}

// Submit adds a set, and makes zombies of the stage's earlier ones.
func (s *TaskScheduler) Submit(set *dagscheduler.TaskSet) {
	for _, earlier := range s.setsOf(set.ID.Stage) {
		earlier.zombie = true
		s.retireIfDone(earlier)
	}
	m := newTaskSetManager(set, newQueue(set, s.executors))
	at, _ := slices.BinarySearchFunc(s.sets, m, func(a, b *TaskSetManager) int {
		return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.ID.Stage, b.ID.Stage), cmp.Compare(a.ID.Attempt, b.ID.Attempt))
	})
	s.sets = slices.Insert(s.sets, at, m)
	if size := len(set.Plan) + taskOverhead; size >= s.config.MaxTaskSize {
		s.abort(m, taskTooLarge(size, s.config.MaxTaskSize))
	}
}

// Cancel ends all sets of a stage, and kills their tasks.
func (s *TaskScheduler) Cancel(stage task.StageID, reason string) {
	for _, m := range s.setsOf(stage) {
		m.zombie = true
		for _, a := range byID(m.running) {
			s.out.Kill(a.info.Executor, a.info.Task, reason)
		}
		s.retireIfDone(m)
	}
}

// MarkCompleted spares a set one partition. A copy that is running goes on.
func (s *TaskScheduler) MarkCompleted(set task.StageAttempt, partition int) {
	for _, m := range s.setsOf(set.Stage) {
		if index, ok := m.indexOf(partition); ok && m.ID == set {
			m.markDone(index, nil)
			s.retireIfDone(m)
		}
	}
}

func (s *TaskScheduler) setsOf(stage task.StageID) (found []*TaskSetManager) {
	for _, m := range s.sets {
		if m.ID.Stage == stage {
			found = append(found, m)
		}
	}
	return found
}

func (s *TaskScheduler) abort(m *TaskSetManager, err error) {
	m.zombie = true
	s.out.Failed(dagscheduler.TaskSetFailed{Set: m.ID, Err: err})
	s.retireIfDone(m)
}

func (s *TaskScheduler) retireIfDone(m *TaskSetManager) {
	if !m.zombie || len(m.running) > 0 || m.retired {
		return
	}
	m.retired = true
	s.sets = slices.DeleteFunc(s.sets, func(other *TaskSetManager) bool { return other == m })
	for _, id := range slices.Sorted(maps.Keys(m.hasPlan)) {
		if s.executors[id] != nil {
			s.out.Forget(id, m.ID)
		}
	}
}

func byID(attempts map[task.ID]*attempt) []*attempt {
	return slices.SortedFunc(maps.Values(attempts), func(a, b *attempt) int { return cmp.Compare(a.info.Task, b.info.Task) })
}
