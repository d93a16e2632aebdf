// Package taskscheduler matches tasks to free cores, and retries those that fail.
//
// A [TaskScheduler] is plain state, owned by the DriverEndpoint. It keeps a
// TaskSetManager for each stage attempt. It sends nothing itself, but tells its
// [Outbox] what has to happen.
//
// Three questions are answered for each free slot, each in a file of its own:
// which set goes first (pool.go), which of the set's tasks is near enough to run there
// (locality.go), and whether the task has failed there before
// (exclusion.go, disks.go). Slots that are left over go to copies of slow tasks
// (speculation.go).
package taskscheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// Outbox carries out a TaskScheduler's decisions, and is its clock. Its methods must not call the
// TaskScheduler.
type Outbox interface {
	Now() time.Time
	Launch(Launched, task.Description)
	Kill(executor task.ExecutorID, id task.ID, reason string)
	// Forget tells an executor that it will not need a set's plan again.
	Forget(task.ExecutorID, task.StageAttempt)
	// Retired says that no task of a set is running, or will be launched.
	Retired(task.StageAttempt)
	// Replace asks for an executor to be exchanged for a new one.
	Replace(executor task.ExecutorID, reason string)
	// CanGrow reports whether dynamic allocation would add an executor for a Demand that is Stuck.
	CanGrow() bool
	Excluded(Excluded)
	// DiskFull says that a worker gets no tasks for a while, because its scratch disk is full.
	DiskFull(worker string, pause time.Duration)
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

	// TaskCores is how many cores each task takes, where zero means one. TaskResources is how many
	// addresses of each resource a task takes.
	TaskCores     int
	TaskResources map[string]int

	// Fair shares the executors among the pools in Pools, and any other pools that jobs name. Without
	// Fair, the oldest job goes first.
	Fair  bool
	Pools map[string]Pool

	LocalityWait LocalityWait
	// Speculation and Exclusion are nil if the feature is off.
	Speculation *Speculation
	Exclusion   *Exclusion
}

// TaskScheduler knows the executors, the task sets and the running tasks.
type TaskScheduler struct {
	config Config
	out    Outbox

	executors map[task.ExecutorID]*executor
	// free lists the executors that have a free slot, in no special order.
	free     []*executor
	topology topology
	health   health
	disks    disks

	// sets is in order of submission. A zombie set, which launches no more tasks, stays until its last
	// task ends.
	sets []*TaskSetManager
	// pools holds the pools that have a set.
	pools    []*pool
	attempts map[task.ID]*attempt
	nextTask task.ID
}

// attempt is a task from its launch until its outcome is known.
type attempt struct {
	info     dagscheduler.TaskInfo
	set      *TaskSetManager
	index    int
	executor *executor
	launched time.Time
	// slot is noSlot while the driver fetches a large result.
	slot int
	// superseded says that another copy of the task has succeeded, so this attempt no longer matters.
	superseded bool
}

// New returns a scheduler with no executors.
func New(config Config, out Outbox) *TaskScheduler {
	return &TaskScheduler{
		config: config, out: out, executors: map[task.ExecutorID]*executor{}, attempts: map[task.ID]*attempt{},
		topology: topology{open: map[place]int{}, racks: map[string]string{}, hosts: map[task.ExecutorID]string{}},
		health:   newHealth(),
		disks:    disks{open: map[string]int{}, fullUntil: map[string]time.Time{}},
	}
}

// Submit adds a set, and makes zombies of the stage's earlier ones.
func (s *TaskScheduler) Submit(set *dagscheduler.TaskSet) {
	for _, earlier := range s.setsOf(set.ID.Stage) {
		earlier.zombie = true
		s.retireIfDone(earlier)
	}
	m := newTaskSetManager(set, newQueue(set, &s.topology, s.config.LocalityWait, s.out.Now()))
	s.sets = append(s.sets, m)
	s.joinPool(m)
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

// MarkCompleted tells a set that a partition is done, so the set need not run it. An attempt that is
// already running goes on.
func (s *TaskScheduler) MarkCompleted(set task.StageAttempt, partition int) {
	for _, m := range s.setsOf(set.Stage) {
		if index, ok := m.indexOf(partition); ok && m.ID == set {
			s.markDone(m, index, nil)
			s.retireIfDone(m)
		}
	}
}

// Leftovers counts what the scheduler still holds, by table. The result is empty when no job is
// running and every task has reported.
func (s *TaskScheduler) Leftovers() map[string]int {
	taken := 0
	for _, e := range s.executors {
		if !e.closed {
			taken += e.slots - len(e.freeSlots)
		}
	}
	counts := map[string]int{"task sets": len(s.sets), "pools": len(s.pools), "running tasks": len(s.attempts), "taken slots": taken}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
	return counts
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
	s.sets = without(s.sets, m)
	s.leavePool(m)
	for _, id := range slices.Sorted(maps.Keys(m.hasPlan)) {
		if s.executors[id] != nil {
			s.out.Forget(id, m.ID)
		}
	}
	s.out.Retired(m.ID)
}

func without[T comparable](list []T, unwanted T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == unwanted })
}

func byID(attempts map[task.ID]*attempt) []*attempt {
	return slices.SortedFunc(maps.Values(attempts), func(a, b *attempt) int { return cmp.Compare(a.info.Task, b.info.Task) })
}
