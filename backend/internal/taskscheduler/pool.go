package taskscheduler

import (
	"cmp"
	"slices"
)

// DefaultPool takes the jobs that name no pool, and all jobs unless Config.Fair.
const DefaultPool = "default"

// Pool is a share of the executors. A pool that has no definition gets the zero value.
type Pool struct {
	// MinShare is how many tasks the pool may run before any other pool gets more than its own
	// MinShare.
	MinShare int
	// Weight is the pool's relative share of the remaining slots. Zero means one.
	Weight int
	// Fair divides the pool equally among its task sets. Without Fair, the oldest set goes first.
	Fair bool
}

type pool struct {
	Pool
	name string
	sets []*TaskSetManager
	// running counts the running tasks, including those of zombie sets.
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

// sortedSets returns the live sets in the order in which one round of offers serves them.
func (s *TaskScheduler) sortedSets() (sets []*TaskSetManager) {
	slices.SortFunc(s.pools, func(a, b *pool) int { return a.usage().compare(b.usage()) })
	for _, p := range s.pools {
		slices.SortFunc(p.sets, func(a, b *TaskSetManager) int {
			if p.Fair {
				return a.usage().compare(b.usage())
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

// usage is what fair scheduling compares between two pools, or two sets.
type usage struct {
	name                      string
	running, minShare, weight int
}

func (p *pool) usage() usage { return usage{p.name, p.running, p.MinShare, max(p.Weight, 1)} }

func (m *TaskSetManager) usage() usage { return usage{m.name, len(m.running), 0, 1} }

func (c usage) belowMinShare() bool { return c.running < c.minShare }

// used is the ratio of running tasks to the minimum share while below that share, and otherwise to the
// weight.
func (c usage) used() float64 {
	if c.belowMinShare() {
		return float64(c.running) / float64(c.minShare)
	}
	return float64(c.running) / float64(c.weight)
}

func (c usage) compare(other usage) int {
	switch {
	case c.belowMinShare() == other.belowMinShare():
		return cmp.Or(cmp.Compare(c.used(), other.used()), cmp.Compare(c.name, other.name))
	case c.belowMinShare():
		return -1
	default:
		return 1
	}
}
