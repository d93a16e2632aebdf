package taskscheduler

import (
	"math/rand/v2"
	"net"
	"slices"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// AddExecutor makes an executor's cores available. The next offer uses them.
func (s *TaskScheduler) AddExecutor(location task.Location, cores int) {
	e := &executor{location: location, attempts: map[task.ID]*attempt{}}
	e.host, _, _ = net.SplitHostPort(location.Address) // an executor in the driver has none
	s.executors[location.Executor] = e
	s.setFreeCores(e, cores)
}

// Suspend stops offering an executor, whose tasks wait for RemoveExecutor.
func (s *TaskScheduler) Suspend(id task.ExecutorID) {
	if e := s.executors[id]; e != nil {
		s.setFreeCores(e, 0)
		for _, a := range e.attempts {
			a.holdsCore = false
		}
	}
}

// OfferAll offers every free core. Each set takes one task for each executor in
// turn, so that a small stage spreads over the cluster. The order of executors
// is drawn as they are needed: a small stage costs little on a large cluster.
func (s *TaskScheduler) OfferAll(random *rand.Rand) {
	for _, m := range slices.Clone(s.sets) {
		for hungry := true; hungry && len(s.free) > 0; {
			hungry = s.offerRound(m, random)
		}
	}
}

// offerRound reports whether another round could launch more. It goes from the
// back of the list, so an executor that fills up is replaced by one that has had
// its turn.
func (s *TaskScheduler) offerRound(m *TaskSetManager, random *rand.Rand) (launched bool) {
	for i := len(s.free) - 1; i >= 0 && m.hasPending(); i-- {
		s.swapFree(i, random.IntN(i+1))
		if index, ok := m.dequeue(s.free[i]); ok {
			s.launch(m, index, s.free[i])
			launched = true
		}
	}
	return launched
}

func (m *TaskSetManager) hasPending() bool { return !m.zombie && m.queue.size > 0 }

// Choosy reports whether some task is waiting for an executor that has its input.
func (s *TaskScheduler) Choosy() bool {
	return slices.ContainsFunc(s.sets, func(m *TaskSetManager) bool { return m.hasPending() && m.queue.choosy() })
}

// LocalityWaitPassed lets the sets that have placed no task well since the last
// call run their tasks anywhere.
func (s *TaskScheduler) LocalityWaitPassed() {
	for _, m := range s.sets {
		m.queue.waitPassed()
	}
}

// Offer offers the free cores of one executor.
func (s *TaskScheduler) Offer(id task.ExecutorID) {
	e := s.executors[id]
	for i := 0; e != nil && e.freeCores > 0 && i < len(s.sets); {
		if index, ok := s.sets[i].dequeue(e); ok {
			s.launch(s.sets[i], index, e)
		} else {
			i++
		}
	}
}

func (s *TaskScheduler) launch(m *TaskSetManager, index int, e *executor) {
	d := task.Description{ID: s.nextTask, Set: m.ID, Partition: m.Partitions[index], Attempt: int(m.tasks[index].launches)}
	s.nextTask++
	m.tasks[index].launches++
	if _, sent := m.hasPlan[e.location.Executor]; !sent {
		d.Plan, m.hasPlan[e.location.Executor] = m.Plan, struct{}{}
	}
	a := &attempt{set: m, index: index, executor: e, holdsCore: true, info: dagscheduler.TaskInfo{
		Task: d.ID, Stage: m.ID.Stage, StageAttempt: m.ID.Attempt, Partition: d.Partition, Attempt: d.Attempt, Executor: e.location.Executor,
	}}
	s.attempts[d.ID], m.running[d.ID], e.attempts[d.ID] = a, a, a
	s.setFreeCores(e, e.freeCores-1)
	s.out.Launch(a.info, d)
}

func (s *TaskScheduler) releaseCore(a *attempt) {
	if a.holdsCore {
		a.holdsCore = false
		s.setFreeCores(a.executor, a.executor.freeCores+1)
	}
}

func (s *TaskScheduler) setFreeCores(e *executor, cores int) {
	switch last := len(s.free) - 1; {
	case e.freeCores == 0 && cores > 0:
		e.freeAt = last + 1
		s.free = append(s.free, e)
	case e.freeCores > 0 && cores == 0:
		s.swapFree(e.freeAt, last)
		s.free = slices.Delete(s.free, last, last+1)
	}
	e.freeCores = cores
}

func (s *TaskScheduler) swapFree(i, j int) {
	s.free[i], s.free[j] = s.free[j], s.free[i]
	s.free[i].freeAt, s.free[j].freeAt = i, j
}
