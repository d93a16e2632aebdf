package taskscheduler

import (
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// queue holds the tasks of a set that wait to be launched, by index. A task is
// listed under each place that it prefers, and the listings that it leaves
// behind are skipped when they come up, so taking one costs O(1) on average.
type queue struct {
	size int
	// retries go first, and anywhere.
	retries []int
	// taken marks the tasks that have had their first launch.
	taken []bool
	// next is where the search for any task at all goes on.
	next int

	// These are nil if no task has a preference that can be met.
	byExecutor map[task.ExecutorID][]int
	byHost     map[string][]int
	anywhere   []int
	// relaxed says that the set has stopped waiting for better places, and
	// placedWell that it got one since the last wait passed.
	relaxed, placedWell bool
}

func newQueue(set *dagscheduler.TaskSet, executors map[task.ExecutorID]*executor) queue {
	q := queue{size: len(set.Partitions), taken: make([]bool, len(set.Partitions)), relaxed: true}
	if set.Preferred == nil {
		return q
	}
	hosts := map[string]bool{}
	for _, e := range executors {
		hosts[e.host] = true
	}
	q.byExecutor, q.byHost, q.placedWell = map[task.ExecutorID][]int{}, map[string][]int{}, true
	for index, preferred := range set.Preferred {
		listed := false
		for _, id := range preferred.Executors {
			if executors[id] != nil {
				q.byExecutor[id], listed = append(q.byExecutor[id], index), true
			}
		}
		for _, host := range preferred.Hosts {
			if hosts[host] {
				q.byHost[host], listed = append(q.byHost[host], index), true
			}
		}
		if q.relaxed = q.relaxed && !listed; !listed {
			q.anywhere = append(q.anywhere, index)
		}
	}
	return q
}

func (q *queue) choosy() bool { return !q.relaxed }

func (q *queue) waitPassed() { q.relaxed, q.placedWell = q.relaxed || !q.placedWell, false }

func (q *queue) retry(index int) {
	q.retries = append(q.retries, index)
	q.size++
}

// forget frees the tasks that were waiting for a lost executor.
func (q *queue) forget(e *executor) {
	q.anywhere = append(q.anywhere, q.byExecutor[e.location.Executor]...)
	delete(q.byExecutor, e.location.Executor)
}

// take returns the best task for an executor, the lowest index among equals.
func (q *queue) take(e *executor) (index int, ok bool) {
	if last := len(q.retries) - 1; last >= 0 {
		index, q.retries = q.retries[last], q.retries[:last]
		q.size--
		return index, true
	}
	if q.byExecutor != nil {
		if index, q.byExecutor[e.location.Executor], ok = q.first(q.byExecutor[e.location.Executor]); !ok {
			index, q.byHost[e.host], ok = q.first(q.byHost[e.host])
		}
		if q.placedWell = q.placedWell || ok; !ok {
			index, q.anywhere, ok = q.first(q.anywhere)
		}
	}
	for ; !ok && q.relaxed && q.next < len(q.taken); q.next++ {
		index, ok = q.next, !q.taken[q.next]
	}
	if ok {
		q.taken[index] = true
		q.size--
	}
	return index, ok
}

func (q *queue) first(listed []int) (index int, rest []int, ok bool) {
	for i, index := range listed {
		if !q.taken[index] {
			return index, listed[i+1:], true
		}
	}
	return 0, nil, false
}
