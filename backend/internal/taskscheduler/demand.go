package taskscheduler

// Demand is the work that there is for executors.
type Demand struct {
	// Copies counts the slow tasks that are waiting for a speculative copy.
	Running, Pending, Copies int
	// Stuck says that some task is excluded from every executor.
	Stuck bool
}

// Backlog reports whether anything waits for a slot.
func (d Demand) Backlog() bool { return d.Pending+d.Copies > 0 }

// Demand adds up the work of all sets. Its cost does not depend on the number of tasks.
func (s *TaskScheduler) Demand() Demand {
	d := Demand{Running: len(s.attempts)}
	for _, m := range s.sets {
		if !m.zombie {
			d.Pending += m.queue.size()
			d.Copies += len(m.speculation.slow)
			d.Stuck = d.Stuck || m.queue.size() > 0 && !m.stuckSince.IsZero()
		}
	}
	return d
}
