package taskscheduler

import (
	"cmp"
	"slices"
)

// DefaultPool takes the jobs that name no pool, and all jobs unless Config.Fair.
const DefaultPool = "default"

// Pool is a share of the executors. The zero value is what a pool gets that has
// no definition.
type Pool struct {
	// MinShare is how many tasks the pool runs before any other gets more than its own.
	MinShare int
	// Weight is its part of what is left. Zero means one.
	Weight int
	// Fair divides the pool equally among its sets, and not by their age.
	Fair bool
}

type pool struct {
	Pool
	name string
	sets []*TaskSetManager
	// running counts the tasks of zombies too.
	running int
}

func (s *TaskScheduler) joinPool(m *TaskSetManager) {
	name, definition := DefaultPool, Pool{}
	if s.config.Fair {
		name = cmp.Or(m.Pool, name)
		definition = s.config.Pools[name]
	}
	i := slices.IndexFunc(s.pools, func(p *pool) bool { return p.name == name })
	if i < 0 {
		i, s.pools = len(s.pools), append(s.pools, &pool{Pool: definition, name: name})
	}
	m.pool = s.pools[i]
	m.pool.sets = append(m.pool.sets, m)
}

func (s *TaskScheduler) leavePool(m *TaskSetManager) {
	if m.pool.sets = without(m.pool.sets, m); len(m.pool.sets) == 0 {
		s.pools = without(s.pools, m.pool)
	}
}

// inTurn returns the live sets in the order in which one round of offers serves them.
func (s *TaskScheduler) inTurn() (sets []*TaskSetManager) {
	slices.SortFunc(s.pools, func(a, b *pool) int { return a.claim().compare(b.claim()) })
	for _, p := range s.pools {
		slices.SortFunc(p.sets, func(a, b *TaskSetManager) int {
			if p.Fair {
				return a.claim().compare(b.claim())
			}
			return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.ID.Stage, b.ID.Stage), cmp.Compare(a.ID.Attempt, b.ID.Attempt))
		})
		for _, m := range p.sets {
			if !m.zombie {
				sets = append(sets, m)
			}
		}
	}
	return sets
}

// claim is the standing of a pool or a set in the fair order.
type claim struct {
	name                      string
	running, minShare, weight int
}

func (p *pool) claim() claim { return claim{p.name, p.running, p.MinShare, max(p.Weight, 1)} }

func (m *TaskSetManager) claim() claim { return claim{m.name, len(m.running), 0, 1} }

func (c claim) needy() bool { return c.running < c.minShare }

// used is how much it has of what it is due.
func (c claim) used() float64 {
	if c.needy() {
		return float64(c.running) / float64(c.minShare)
	}
	return float64(c.running) / float64(c.weight)
}

func (c claim) compare(other claim) int {
	switch {
	case c.needy() == other.needy():
		return cmp.Or(cmp.Compare(c.used(), other.used()), cmp.Compare(c.name, other.name))
	case c.needy():
		return -1
	default:
		return 1
	}
}
