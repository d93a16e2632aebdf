package taskscheduler

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// reviveEvery is how often slots that were turned down are offered again.
const reviveEvery = time.Second

// Launched says how a task was placed.
type Launched struct {
	dagscheduler.TaskInfo
	// Locality is how near the task is to its input: process, node, rack or any. It is none if the
	// task had no preferred place to wait for.
	Locality    string `json:"locality"`
	Speculative bool   `json:"speculative,omitempty"`
}

// round is the result of one round of offers for one set.
type round struct {
	launched int
	best     level
	declined bool
}

// candidates is the executors of one round of offers: either a single executor, or all in a random
// order.
type candidates struct {
	scheduler *TaskScheduler
	only      *executor
	random    *rand.Rand
}

// executors visits each candidate with a free slot once. The random order is drawn lazily, so a small
// stage costs little on a large cluster.
func (p candidates) executors(yield func(*executor) bool) {
	if p.only != nil {
		_ = len(p.only.freeSlots) > 0 && yield(p.only)
		return
	}
	// Go from the back. When an executor fills up, its place in the list is then taken by an executor
	// that has been visited already.
	s := p.scheduler
	for i := len(s.free) - 1; i >= 0; i-- {
		if s.swapFree(i, p.random.IntN(i+1)); !yield(s.free[i]) {
			return
		}
	}
}

// OfferAll offers every free slot.
func (s *TaskScheduler) OfferAll(random *rand.Rand) {
	s.offer(candidates{scheduler: s, random: random})
}

// Offer offers the free slots of one executor.
func (s *TaskScheduler) Offer(id task.ExecutorID) {
	if e := s.executors[id]; e != nil && len(e.freeSlots) > 0 {
		s.offer(candidates{only: e})
	}
}

// offer runs one round of offers: first for pending tasks, and then for speculative copies.
func (s *TaskScheduler) offer(candidates candidates) {
	now, sets, all := s.out.Now(), s.sortedSets(), candidates.only == nil
	s.disks.expire(now)
	for _, m := range sets {
		if m.queue.size() == 0 {
			continue
		}
		r := s.serve(m, now, candidates)
		m.queue.delay.afterRound(now, r, all)
		if r.launched > 0 {
			m.stuckSince = time.Time{}
		} else if all {
			s.checkStuck(m, now)
		}
	}
	for _, m := range sets {
		s.launchCopies(m, now, candidates)
	}
}

// serve launches a set's tasks, from the best locality level to the worst. At each level it launches
// one task on every executor in turn, so that a small stage spreads over the cluster.
func (s *TaskScheduler) serve(m *TaskSetManager, now time.Time, candidates candidates) round {
	q, r := &m.queue, round{best: anywhere}
	for ceiling := range anywhere + 1 {
		for before, othersFirst := -1, s.hasLastChoices(m); (before < r.launched || othersFirst) && q.pendingAt[ceiling] > 0; {
			before, othersFirst = r.launched, othersFirst && before < r.launched
			for e := range candidates.executors {
				if s.excluded(m, e, now) || s.disks.avoids(e) || s.passesOver(m, e, ceiling, othersFirst) {
					continue
				}
				worst := ceiling
				if ceiling != noPreference {
					worst = min(ceiling, q.delay.advance(now, &q.pendingAt))
				}
				index, at, ok := q.take(e, worst, func(index int) bool { return m.failures.excludes(index, e) })
				if !ok {
					r.declined = r.declined || ceiling == anywhere
					continue
				}
				s.launch(m, index, e, Launched{Locality: at.String()})
				if r.launched++; at == noPreference {
					at = processLocal // this task lost no locality, so the other tasks keep waiting for theirs
				}
				if r.best = min(r.best, at); q.pendingAt[ceiling] == 0 {
					break
				}
			}
		}
	}
	return r
}

// ReviveIn says when to offer again, if time alone could change the outcome.
func (s *TaskScheduler) ReviveIn() (_ time.Duration, worthIt bool) {
	stuck := func(m *TaskSetManager) bool {
		return !m.zombie && m.queue.size() > 0 && (len(s.free) > 0 || !m.stuckSince.IsZero())
	}
	period := reviveEvery
	for l := range anywhere {
		if wait := s.config.LocalityWait.at(l); wait > 0 {
			period = min(period, wait)
		}
	}
	return period, slices.ContainsFunc(s.sets, stuck)
}

func (s *TaskScheduler) launch(m *TaskSetManager, index int, e *executor, how Launched) {
	t, id, slot := &m.tasks[index], e.Location.Executor, s.takeSlot(e)
	d := task.Description{ID: s.nextTask, Set: m.ID, Partition: m.Partitions[index], Attempt: int(t.launches), Resources: s.addresses(e, slot)}
	s.nextTask++
	t.launches++
	if _, sent := m.hasPlan[id]; !sent {
		d.Plan, m.hasPlan[id] = m.Plan, struct{}{}
	}
	how.TaskInfo = dagscheduler.TaskInfo{Task: d.ID, Stage: m.ID.Stage, StageAttempt: m.ID.Attempt, Partition: d.Partition, Attempt: d.Attempt, Executor: id}
	a := &attempt{info: how.TaskInfo, set: m, index: index, executor: e, launched: s.out.Now(), slot: slot}
	s.attempts[d.ID], m.running[d.ID], e.attempts[d.ID] = a, a, a
	t.copies++
	m.pool.running++
	if s.config.Speculation != nil {
		m.speculation.launched(a)
	}
	s.out.Launch(how, d)
}
