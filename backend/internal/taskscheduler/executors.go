package taskscheduler

import (
	"errors"
	"slices"
	"time"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// ErrNoExecutor is in the error that ends an application which can never get an executor again.
var ErrNoExecutor = errors.New("no executor is left")

// Executor is what an executor offers.
type Executor struct {
	task.Location
	// Output is set if a store holds the executor's map output.
	Output task.Location
	// Worker is what speculation and exclusion treat as one machine. Locality uses the host in the
	// executor's address instead.
	Worker    string
	Rack      string
	Cores     int
	Resources task.Resources
}

// Slots returns how many tasks an executor can run at once.
func (c Config) Slots(cores int, resources task.Resources) int {
	slots := cores / max(c.TaskCores, 1)
	for name, amount := range c.TaskResources {
		slots = min(slots, len(resources[name])/amount)
	}
	return slots
}

const noSlot = -1

// executor is divided into slots once, because all tasks of an application are the same size. Each
// slot has resource addresses of its own, so no address is given to two tasks.
type executor struct {
	Executor
	places    [anywhere + 1]place
	slots     int
	freeSlots []int
	// freeAt is the executor's index in TaskScheduler.free, while it has a free slot.
	freeAt int
	// closed says that the executor gets no more tasks.
	closed   bool
	attempts map[task.ID]*attempt
	// silentSince, if set, is a time from which the executor has surely got no message.
	silentSince time.Time
}

// AddExecutor makes an executor's slots available. The next offer uses them.
func (s *TaskScheduler) AddExecutor(offered Executor) {
	e := &executor{Executor: offered, slots: s.config.Slots(offered.Cores, offered.Resources), attempts: map[task.ID]*attempt{}}
	s.executors[e.Location.Executor] = e
	for slot := e.slots - 1; slot >= 0; slot-- {
		s.giveSlot(e, slot)
	}
	s.disks.executorAdded(e)
	newRack := s.topology.add(e)
	for _, m := range s.sets {
		m.queue.executorAdded(e, newRack, s.out.Now())
	}
}

// Close stops offering an executor's slots. Its tasks go on until they end or the executor is removed.
func (s *TaskScheduler) Close(id task.ExecutorID) {
	e := s.executors[id]
	if e == nil || e.closed {
		return
	}
	for e.closed = true; len(e.freeSlots) > 0; {
		s.takeSlot(e)
	}
	s.topology.remove(e)
	s.disks.executorClosed(e)
	for _, m := range s.sets {
		m.queue.executorClosed(e)
	}
}

// Idle reports whether no task is running on an executor.
func (s *TaskScheduler) Idle(id task.ExecutorID) bool {
	return s.executors[id] == nil || len(s.executors[id].attempts) == 0
}

// RemoveExecutor ends the executor's tasks with a failure. Active map stages queue again the tasks
// that had finished there, if their output is lost with the executor.
func (s *TaskScheduler) RemoveExecutor(id task.ExecutorID, failure *task.Failure) {
	e := s.executors[id]
	if e == nil {
		return
	}
	s.Close(id)
	delete(s.executors, id)
	for _, a := range byID(e.attempts) {
		failure := e.failureOf(a, failure)
		s.Finish(a.info.Task, Outcome{Failure: failure})
	}
	for _, m := range s.sets {
		if _, ranThere := m.hasPlan[id]; ranThere && e.Output.Store == "" {
			s.resubmit(m, func(writer *executor) bool { return writer == e })
		}
	}
}

// NoteSilence says that an executor, which is about to be removed, has got no message since a time.
func (s *TaskScheduler) NoteSilence(id task.ExecutorID, since time.Time) {
	if e := s.executors[id]; e != nil {
		e.silentSince = since
	}
}

// failureOf does not count the executor's loss against a task that never reached the executor. When many machines
// fall silent together, a task's retries go from one of them to the next, before the master can say that any is lost.
func (e *executor) failureOf(a *attempt, loss *task.Failure) *task.Failure {
	if e.silentSince.IsZero() || a.launched.Before(e.silentSince) {
		return loss
	}
	return &task.Failure{Kind: task.ExecutorTaken, Message: loss.Message}
}

// RemoveStore has active map stages queue again the tasks whose output was in a store.
func (s *TaskScheduler) RemoveStore(store string) {
	for _, m := range s.sets {
		s.resubmit(m, func(writer *executor) bool { return writer.Output.Store == store })
	}
}

func (s *TaskScheduler) resubmit(m *TaskSetManager, lost func(writer *executor) bool) {
	for _, partition := range m.requeueLost(lost) {
		s.out.Resubmitted(dagscheduler.Resubmitted{Set: m.ID, Partition: partition})
	}
}

func (s *TaskScheduler) takeSlot(e *executor) (slot int) {
	slot, e.freeSlots = e.freeSlots[len(e.freeSlots)-1], e.freeSlots[:len(e.freeSlots)-1]
	if last := len(s.free) - 1; len(e.freeSlots) == 0 {
		s.swapFree(e.freeAt, last)
		s.free = slices.Delete(s.free, last, last+1)
	}
	return slot
}

func (s *TaskScheduler) giveSlot(e *executor, slot int) {
	if e.freeSlots = append(e.freeSlots, slot); len(e.freeSlots) == 1 {
		e.freeAt, s.free = len(s.free), append(s.free, e)
	}
}

func (s *TaskScheduler) releaseSlot(a *attempt) {
	if a.slot != noSlot && !a.executor.closed {
		s.giveSlot(a.executor, a.slot)
	}
	a.slot = noSlot
}

func (s *TaskScheduler) swapFree(i, j int) {
	s.free[i], s.free[j] = s.free[j], s.free[i]
	s.free[i].freeAt, s.free[j].freeAt = i, j
}

func (s *TaskScheduler) addresses(e *executor, slot int) task.Resources {
	if len(s.config.TaskResources) == 0 {
		return nil
	}
	resources := task.Resources{}
	for name, amount := range s.config.TaskResources {
		resources[name] = slices.Clone(e.Resources[name][slot*amount:][:amount])
	}
	return resources
}
