package taskscheduler

import (
	"slices"
	"time"

	"github.com/vonk/vonk/dagscheduler"
)

// queue holds the tasks of a set that wait to be launched, by index. A task is
// listed under each place that it prefers, and the listings that it leaves
// behind are dropped when they come up, so taking one costs O(1) on average.
type queue struct {
	topology *topology
	// preferred is nil if no task has a preference.
	preferred []dagscheduler.Preference
	// lists has the next task last: the lowest index, unless a retry is ahead of it.
	lists map[place][]int32
	// levels holds those at which an open executor could run each task. It is empty
	// for a task that is not pending.
	levels []levelSet
	// wanted counts the tasks that have each level.
	wanted [anywhere + 1]int
	delay  delay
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
	// Otherwise the first offer would find its level empty, and restart the timer.
	for q.delay.allowed < anywhere && q.wanted[q.delay.allowed] == 0 {
		q.delay.allowed++
	}
	return q
}

func (q *queue) size() int { return q.wanted[anywhere] }

func (q *queue) push(index int) {
	if q.preferred != nil {
		for p := range q.topology.near(q.preferred[index]) {
			q.list(p, index)
		}
		q.list(place{level: anywhere}, index)
	}
	q.rate(index)
}

func (q *queue) list(p place, index int) { q.lists[p] = append(q.lists[p], int32(index)) }

// rate works out a pending task's levels. One whose wishes no executor can meet
// has nothing to wait for.
func (q *queue) rate(index int) {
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
			q.wanted[l]--
		}
		if levels.has(l) {
			q.wanted[l]++
		}
	}
	q.levels[index] = levels
}

func (q *queue) remove(index int) { q.setLevels(index, 0) }

// take returns the nearest task for an executor, from the levels up to worst.
func (q *queue) take(e *executor, worst level, barred func(index int) bool) (index int, at level, ok bool) {
	for at = range worst + 1 {
		if q.wanted[at] == 0 {
			continue
		}
		if index, ok = q.first(e.places[at], barred); ok {
			q.remove(index)
			return index, at, true
		}
	}
	return 0, 0, false
}

func (q *queue) first(p place, barred func(index int) bool) (index int, ok bool) {
	listed := q.lists[p]
	if len(listed) == 0 {
		return 0, false
	}
	for i := len(listed) - 1; i >= 0 && !ok; i-- {
		if index = int(listed[i]); !q.levels[index].has(p.level) {
			listed = slices.Delete(listed, i, i+1)
		} else {
			ok = !barred(index)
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

// executorAdded returns to a better level if that has just become possible.
func (q *queue) executorAdded(e *executor, newRack bool, now time.Time) {
	if q.preferred == nil {
		return
	}
	before := q.wanted
	if rack := e.places[rackLocal]; newRack {
		q.lists[rack] = slices.Concat(q.lists[e.places[nodeLocal]], q.lists[rack])
	}
	q.rateAround(e, 1)
	for l := range q.delay.allowed {
		if before[l] == 0 && q.wanted[l] > 0 {
			q.delay.allowed, q.delay.since = l, now
			break
		}
	}
}

func (q *queue) executorClosed(e *executor) { q.rateAround(e, 0) }

// rateAround rates again the tasks of those places of an executor that have just
// come to have that many open executors.
func (q *queue) rateAround(e *executor, open int) {
	for _, l := range []level{processLocal, nodeLocal, rackLocal} {
		if q.topology.open[e.places[l]] != open {
			continue
		}
		for _, index := range q.lists[e.places[l]] {
			if q.levels[index] != 0 {
				q.rate(int(index))
			}
		}
	}
}
