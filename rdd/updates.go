package rdd

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

// pendingUpdate is what the current partition has added to one accumulator.
type pendingUpdate struct {
	id  int64
	sum interface{ encode() ([]byte, error) }
}

type partialSum[T Mergeable[T]] struct {
	total, next T
	// clone, if set, keeps Merge from accumulating into the caller's value.
	clone func(*codec.Arena, *T)
	arena codec.Arena
}

func (s *partialSum[T]) add(value T) {
	if s.next = value; s.clone != nil {
		s.clone(&s.arena, &s.next)
	}
	s.total = s.total.Merge(s.next)
}

func (s *partialSum[T]) encode() ([]byte, error) {
	encoded, err := codec.Marshal(s.total)
	return encoded, cmp.Or(s.arena.Err, err)
}

// flushUpdates hands them to the task, which reports them even if it goes on to
// fail: by then the partition may be in the cache, never to be computed again.
func (tc *TaskContext) flushUpdates() {
	tc.mu.Lock()
	defer tc.mu.Unlock()
	t := tc.task
	for _, p := range tc.pending {
		encoded, err := p.sum.encode()
		t.Check(executor.Hopeless(err))
		update := task.Update{Accumulator: p.id, RDD: tc.dataset.id, Partition: tc.partition, Complete: !tc.stopped, Value: encoded}
		// A step such as Cartesian computes one partition again and again.
		if last := len(t.Updates) - 1; last >= 0 && update.Complete && sameSource(t.Updates[last], update) {
			t.Updates = t.Updates[:last]
		}
		t.Updates = append(t.Updates, update)
	}
}

func sameSource(a, b task.Update) bool {
	return a.Accumulator == b.Accumulator && a.RDD == b.RDD && a.Partition == b.Partition
}

// accumulators holds, on the driver, the latest update from each partition.
type accumulators struct {
	mu   sync.Mutex
	byID map[int64]map[updateSource]task.Update
}

type updateSource struct {
	rdd       task.RDDID
	partition int
}

func (a *accumulators) open(id int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byID == nil {
		a.byID = map[int64]map[updateSource]task.Update{}
	}
	a.byID[id] = map[updateSource]task.Update{}
}

func (a *accumulators) close(id int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.byID, id)
}

// listen is called before the job's waiter hears of the task.
func (a *accumulators) listen(e actors.Event) {
	end, ok := e.Value.(dagscheduler.TaskEnd)
	if !ok || len(end.Updates) == 0 {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, update := range end.Updates {
		updates, source := a.byID[update.Accumulator], updateSource{update.RDD, update.Partition}
		if updates != nil && (update.Complete || end.Failure == "" && !updates[source].Complete) {
			updates[source] = update
		}
	}
}

func (a *accumulators) values(id int64) (values [][]byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, update := range slices.SortedFunc(maps.Values(a.byID[id]), func(x, y task.Update) int {
		return cmp.Or(cmp.Compare(x.RDD, y.RDD), cmp.Compare(x.Partition, y.Partition))
	}) {
		values = append(values, update.Value)
	}
	return values
}
