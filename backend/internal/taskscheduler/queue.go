package taskscheduler

import (
	"slices"
	"time"

	"github.com/vonk/vonk/dagscheduler"
)

// queue holds the indexes of a set's pending tasks. A task is listed under each place that it prefers.
// When it is taken from one list, its entries in the others are dropped lazily, so taking a task costs
// O(1) on average.
type queue struct {
	topology *topology
	// preferred is nil if no task has a preference.
	preferred []dagscheduler.Preference
	// lists holds the tasks of each place, with the next task last. That is the lowest index, unless a
	// retry is ahead of it.
	lists map[place][]int32
	// levels holds, for each task, the locality levels at which some open executor could run it. The
	// set is empty for a task that is not pending.
	levels []levelSet
	// pendingAt counts the pending tasks that could run at each level.
	pendingAt [anywhere + 1]int
	delay     delay
}

type levelSet uint8

func (s levelSet) has(l level) bool { return s&(1<<l) != 0 }

func newQueue(set *dagscheduler.TaskSet, t *topology, wait LocalityWait, now time.Time) queue {
	q := queue{
		topology: t, preferred: set.Preferred, lists: map[place][]int32{},
		levels: make([]levelSet, len(set.Partitions)), delay: delay{wait: wait, since: now},
	}
	for index := len(set.Partitions) - 1; index >= 0; index-- {
		q.push(index)
	}
	// Skip the levels without tasks. Otherwise the first offer would find its level empty, and restart
	// the timer.
	for q.delay.allowed < anywhere && q.pendingAt[q.delay.allowed] == 0 {
		q.delay.allowed++
	}
	return q
}

func (q *queue) size() int { return q.pendingAt[anywhere] }

func (q *queue) push(index int) {
	if q.preferred != nil {
		for p := range q.topology.near(q.preferred[index]) {
			q.list(p, index)
		}
		q.list(place{level: anywhere}, index)
	}
	q.updateLevels(index)
}

func (q *queue) list(p place, index int) { q.lists[p] = append(q.lists[p], int32(index)) }

// updateLevels works out a pending task's levels. If no executor matches the task's preferences, the
// task has nothing to wait for, and counts as having no preference.
func (q *queue) updateLevels(index int) {
	levels, eager := levelSet(0), true
	if q.preferred != nil {
		for p := range q.topology.near(q.preferred[index]) {
			if q.topology.open[p] > 0 {
				levels |= 1 << p.level
			}
		}
		eager = levels == 0 || q.preferred[index].Eager
	}
	if eager {
		if levels |= 1 << noPreference; !q.levels[index].has(noPreference) {
			q.list(place{level: noPreference}, index)
		}
	}
	q.setLevels(index, levels|1<<anywhere)
}

func (q *queue) setLevels(index int, levels levelSet) {
	for l := range anywhere + 1 {
		if q.levels[index].has(l) {
			q.pendingAt[l]--
		}
		if levels.has(l) {
			q.pendingAt[l]++
		}
	}
	q.levels[index] = levels
}

func (q *queue) remove(index int) { q.setLevels(index, 0) }

// take returns the nearest task for an executor, from the levels up to worst.
func (q *queue) take(e *executor, worst level, excluded func(index int) bool) (index int, at level, ok bool) {
	for at = range worst + 1 {
		if q.pendingAt[at] == 0 {
			continue
		}
		if index, ok = q.first(e.places[at], excluded); ok {
			q.remove(index)
			return index, at, true
		}
	}
	return 0, 0, false
}

func (q *queue) first(p place, excluded func(index int) bool) (index int, ok bool) {
	listed := q.lists[p]
	if len(listed) == 0 {
		return 0, false
	}
	for i := len(listed) - 1; i >= 0 && !ok; i-- {
		if index = int(listed[i]); !q.levels[index].has(p.level) {
			listed = slices.Delete(listed, i, i+1)
		} else {
			ok = !excluded(index)
		}
	}
	q.lists[p] = listed
	return index, ok
}

// next returns some pending task, and leaves it pending.
func (q *queue) next() (index int, ok bool) {
	p := place{level: anywhere}
	if q.preferred == nil {
		p.level = noPreference
	}
	return q.first(p, func(int) bool { return false })
}

// executorAdded updates the levels of the tasks that prefer the new executor. If a better level has
// just become possible, delay scheduling goes back to that level.
func (q *queue) executorAdded(e *executor, newRack bool, now time.Time) {
	if q.preferred == nil {
		return
	}
	before := q.pendingAt
	if rack := e.places[rackLocal]; newRack {
		q.lists[rack] = slices.Concat(q.lists[e.places[nodeLocal]], q.lists[rack])
	}
	q.updateLevelsAround(e, 1)
	for l := range q.delay.allowed {
		if before[l] == 0 && q.pendingAt[l] > 0 {
			q.delay.allowed, q.delay.since = l, now
			break
		}
	}
}

func (q *queue) executorClosed(e *executor) { q.updateLevelsAround(e, 0) }

// updateLevelsAround updates the levels of the tasks that prefer an executor, its host or its rack. It
// looks only at places that have exactly the given number of open executors: 1 if the first has just
// been added, and 0 if the last has just closed.
func (q *queue) updateLevelsAround(e *executor, open int) {
	for _, l := range []level{processLocal, nodeLocal, rackLocal} {
		if q.topology.open[e.places[l]] != open {
			continue
		}
		for _, index := range q.lists[e.places[l]] {
			if q.levels[index] != 0 {
				q.updateLevels(int(index))
			}
		}
	}
}
