package taskscheduler

import (
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// TaskSetManager tracks the tasks of one stage attempt.
type TaskSetManager struct {
	*dagscheduler.TaskSet
	// tasks is parallel to Partitions.
	tasks []taskState
	// indexes inverts Partitions. Few sets need it, so it is made on first use.
	indexes map[int]int

	// queue holds every task that is neither done nor running.
	queue queue

	running     map[task.ID]*attempt
	done        int
	resultBytes int64
	// hasPlan holds the executors that were sent the plan.
	hasPlan map[task.ExecutorID]struct{}
	// A zombie launches nothing more, and is retired once nothing of it runs.
	zombie, retired bool
}

type taskState struct {
	launches, failures int32
	done               bool
	// doneOn is the executor that holds the output, if this set made it.
	doneOn *executor
}

func newTaskSetManager(set *dagscheduler.TaskSet, q queue) *TaskSetManager {
	return &TaskSetManager{
		TaskSet: set, queue: q, tasks: make([]taskState, len(set.Partitions)),
		running: map[task.ID]*attempt{}, hasPlan: map[task.ExecutorID]struct{}{},
	}
}

// dequeue picks the task to launch on an executor.
func (m *TaskSetManager) dequeue(e *executor) (index int, ok bool) {
	for !m.zombie {
		if index, ok = m.queue.take(e); !ok || !m.tasks[index].done {
			return index, ok
		}
	}
	return 0, false
}

func (m *TaskSetManager) requeue(index int) { m.queue.retry(index) }

func (m *TaskSetManager) markDone(index int, on *executor) {
	t := &m.tasks[index]
	if t.doneOn = on; t.done {
		return
	}
	t.done, t.failures = true, 0
	if m.done++; m.done == len(m.tasks) {
		m.zombie = true
	}
}

// redo queues again the finished tasks whose output was on an executor, and
// returns their partitions.
func (m *TaskSetManager) redo(lost *executor) (partitions []int) {
	if _, ranThere := m.hasPlan[lost.location.Executor]; m.zombie || !m.WritesShuffle || !ranThere {
		return nil
	}
	for index := range m.tasks {
		if t := &m.tasks[index]; t.doneOn == lost {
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
