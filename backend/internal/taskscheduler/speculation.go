package taskscheduler

import (
	"cmp"
	"slices"
	"time"
)

// Speculation says when a slow task gets a second copy on another worker.
type Speculation struct {
	// Interval is how often the owner calls Speculate.
	Interval time.Duration
	// Once Quantile of a set's tasks have succeeded, a task is slow if it has run for Multiplier times
	// their median run time, and at least MinRuntime.
	Quantile, Multiplier float64
	MinRuntime           time.Duration
	// Threshold, if not zero, applies until Quantile is reached: a task is slow if it has run this
	// long, and its whole set would fit on one executor.
	Threshold time.Duration
}

// supersededReason is why the slower copy of a task is killed.
const supersededReason = "another attempt succeeded"

// speculation is a set's state for speculative execution. It is unused if that is off.
type speculation struct {
	// tried holds every attempt of each unfinished task.
	tried map[int][]*attempt
	// runTimes holds the run time of each successful task of the set. runTimes[:sorted] is in order.
	runTimes []time.Duration
	sorted   int
	// slow lists the attempts that should get a copy, the oldest last.
	slow []*attempt
}

func (p *speculation) launched(a *attempt) {
	if p.tried == nil {
		p.tried = map[int][]*attempt{}
	}
	p.tried[a.index] = append(p.tried[a.index], a)
}

// median may leave out the latest 1% of the run times, so that a large set is not sorted at each
// check.
func (p *speculation) median() time.Duration {
	if len(p.runTimes) > p.sorted+p.sorted/100 {
		slices.Sort(p.runTimes)
		p.sorted = len(p.runTimes)
	}
	return p.runTimes[p.sorted/2]
}

// killOtherCopies notes the run time of a task that has succeeded, and kills its other copies.
func (s *TaskScheduler) killOtherCopies(winner *attempt) {
	if s.config.Speculation == nil {
		return
	}
	m := winner.set
	m.speculation.runTimes = append(m.speculation.runTimes, s.out.Now().Sub(winner.launched))
	for _, a := range m.speculation.tried[winner.index] {
		if m.running[a.info.Task] != nil && !a.superseded {
			a.superseded = true
			m.tasks[a.index].copies--
			s.out.Kill(a.info.Executor, a.info.Task, supersededReason)
		}
	}
	delete(m.speculation.tried, winner.index)
}

// Speculating reports whether Speculate could find anything, now or later.
func (s *TaskScheduler) Speculating() bool {
	return s.config.Speculation != nil && slices.ContainsFunc(s.sets, (*TaskSetManager).mayCopy)
}

func (m *TaskSetManager) mayCopy() bool { return !m.zombie && !m.HasEffects && len(m.running) > 0 }

// Speculate finds the slow tasks, and reports whether there are any. The next
// offers launch their copies.
func (s *TaskScheduler) Speculate() (found bool) {
	now := s.out.Now()
	for _, m := range s.sets {
		m.speculation.slow = nil
		threshold, ok := s.slowAfter(m)
		if !ok {
			continue
		}
		for _, a := range m.running { // in any order: they are sorted below
			if now.Sub(a.launched) > threshold && a.isOnlyCopy() {
				m.speculation.slow, found = append(m.speculation.slow, a), true
			}
		}
		slices.SortFunc(m.speculation.slow, func(a, b *attempt) int { return cmp.Compare(b.info.Task, a.info.Task) })
	}
	return found
}

func (s *TaskScheduler) slowAfter(m *TaskSetManager) (_ time.Duration, ok bool) {
	c := s.config.Speculation
	if !m.mayCopy() {
		return 0, false
	}
	if len(m.speculation.runTimes) >= max(1, int(c.Quantile*float64(len(m.tasks)))) {
		return max(time.Duration(c.Multiplier*float64(m.speculation.median())), c.MinRuntime), true
	}
	for _, a := range m.running { // in any order: one is enough
		ok = ok || len(m.tasks) <= a.executor.slots
	}
	return c.Threshold, ok && c.Threshold > 0
}

// isOnlyCopy reports whether the attempt is still computing, and is the only running copy of its task.
func (a *attempt) isOnlyCopy() bool {
	t := &a.set.tasks[a.index]
	return a.slot != noSlot && !a.superseded && !t.done && t.copies == 1
}

// launchCopies launches copies of the slow tasks. It ignores locality, because these tasks are late
// already.
func (s *TaskScheduler) launchCopies(m *TaskSetManager, now time.Time, candidates candidates) {
	p := &m.speculation
	for before := -1; before != len(p.slow) && len(p.slow) > 0 && !m.zombie; {
		before = len(p.slow)
		for e := range candidates.executors {
			if s.excluded(m, e, now) || s.disks.avoids(e) {
				continue
			}
			if index, ok := p.takeSlow(e); ok {
				s.launch(m, index, e, Launched{Locality: anywhere.String(), Speculative: true})
			}
			if len(p.slow) == 0 {
				return
			}
		}
	}
}

// takeSlow returns a slow task that has not been tried on the executor's worker. It also drops the
// ended attempts that it passes, so that no later offer looks at them again.
func (p *speculation) takeSlow(e *executor) (index int, ok bool) {
	sameWorker := func(earlier *attempt) bool { return earlier.executor.Worker == e.Worker }
	for i := len(p.slow) - 1; i >= 0 && !ok; i-- {
		a := p.slow[i]
		if index, ok = a.index, a.isOnlyCopy() && !slices.ContainsFunc(p.tried[a.index], sameWorker); ok || !a.isOnlyCopy() {
			p.slow = slices.Delete(p.slow, i, i+1)
		}
	}
	return index, ok
}
