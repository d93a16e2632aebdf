package taskscheduler

import (
	"time"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// TaskSetManager tracks the tasks of one stage attempt.
type TaskSetManager struct {
	*dagscheduler.TaskSet
	name string
	pool *pool
	// tasks is parallel to Partitions.
	tasks []taskState
	// indexes inverts Partitions. Few sets need it, so it is made on first use.
	indexes map[int]int

	// queue holds every task that is neither done nor has a copy running.
	queue       queue
	speculation speculation
	// failures is nil until a task fails while exclusion is on.
	failures *setFailures
	// crashedOn lists, for each lost executor, the tasks whose failures count that loss.
	crashedOn map[task.ExecutorID][]int
	// stuckSince is when a task was found to be excluded from every executor, or zero. replaced says
	// that an executor has since been replaced for that task's sake.
	stuckSince time.Time
	replaced   bool

	running     map[task.ID]*attempt
	done        int
	resultBytes int64
	// hasPlan holds the executors that were sent the plan.
	hasPlan map[task.ExecutorID]struct{}
	// A zombie set launches no more tasks, and is retired once none of its tasks is running.
	zombie, retired bool
}

type taskState struct {
	launches, failures int32
	// copies counts the running attempts that are not superseded.
	copies int8
	// fullDisks counts the failures that were put down to a worker's full disk.
	fullDisks int8
	done      bool
	// doneOn is the executor that wrote the output, if this set made it.
	doneOn *executor
	// resultBytes is the size of the task's latest result.
	resultBytes int64
}

func newTaskSetManager(set *dagscheduler.TaskSet, q queue) *TaskSetManager {
	return &TaskSetManager{
		TaskSet: set, name: set.ID.String(), queue: q, tasks: make([]taskState, len(set.Partitions)),
		running: map[task.ID]*attempt{}, hasPlan: map[task.ExecutorID]struct{}{}, crashedOn: map[task.ExecutorID][]int{},
	}
}

// requeue queues a task again, unless a copy of it is still running. It reports whether the task was
// queued.
func (m *TaskSetManager) requeue(index int) bool {
	if m.tasks[index].copies > 0 {
		return false
	}
	m.queue.push(index)
	return true
}

// requeueLost queues again the finished tasks whose output was on a lost executor, and returns their
// partitions.
func (m *TaskSetManager) requeueLost(lost func(writer *executor) bool) (partitions []int) {
	if m.zombie || !m.WritesShuffle {
		return nil
	}
	for index := range m.tasks {
		if t := &m.tasks[index]; t.doneOn != nil && lost(t.doneOn) {
			t.done, t.doneOn = false, nil
			m.done--
			m.requeue(index)
			partitions = append(partitions, m.Partitions[index])
		}
	}
	return partitions
}

func (m *TaskSetManager) indexOf(partition int) (index int, ok bool) {
	if m.indexes == nil {
		m.indexes = make(map[int]int, len(m.Partitions))
		for i, p := range m.Partitions {
			m.indexes[p] = i
		}
	}
	index, ok = m.indexes[partition]
	return index, ok
}
