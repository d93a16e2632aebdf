package rdd

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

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
	if !tc.dataset.app.accumulators.inUse.Load() {
		return
	}
	tc.mu.Lock()
	defer tc.mu.Unlock()
	t, update := tc.task, task.Update{RDD: tc.dataset.id, Partition: tc.partition, Complete: !tc.stopped}
	for _, p := range tc.pending {
		encoded, err := p.sum.encode()
		t.Check(executor.Hopeless(err))
		update.Sums = append(update.Sums, task.Sum{Accumulator: p.id, Value: encoded})
	}
	// A step such as Cartesian computes one partition again and again.
	for i, earlier := range slices.Backward(t.Updates) {
		if earlier.RDD == update.RDD {
			if update.Complete && earlier.Partition == update.Partition {
				t.Updates = slices.Delete(t.Updates, i, i+1)
			}
			break
		}
	}
	t.Updates = append(t.Updates, update)
}

// accumulators holds, on the driver, the latest sum from each partition.
type accumulators struct {
	// inUse says that this process has met an accumulator. Until then tasks report nothing.
	inUse atomic.Bool

	// showing keeps an older total from being shown after a newer. It is taken before mu.
	showing sync.Mutex

	mu   sync.Mutex
	byID map[int64]*tally
	// newest is nil until a rollback. It then holds the epoch of each partition's
	// complete computation, which no straggler from before may replace.
	newest map[updateSource]int64
}

type tally struct {
	sums map[updateSource]countedSum
	display
}

type countedSum struct {
	value    []byte
	complete bool
}

type updateSource struct {
	rdd       task.RDDID
	partition int
}

func (a *accumulators) open(id int64, name string, format func(sums [][]byte) string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byID == nil {
		a.byID = map[int64]*tally{}
	}
	a.byID[id] = &tally{map[updateSource]countedSum{}, display{name: name, format: format, fresh: 1}}
}

func (a *accumulators) close(id int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if delete(a.byID, id); len(a.byID) == 0 {
		clear(a.newest)
	}
}

// listen is called before the job's waiter hears of the task.
func (a *accumulators) listen(e actors.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch event := e.Value.(type) {
	case dagscheduler.ShuffleChanged:
		if a.newest == nil {
			a.newest = map[updateSource]int64{}
		}
	case dagscheduler.TaskEnd:
		for _, update := range event.Updates {
			if update.Complete || event.Failure == "" {
				a.count(update, event.Epoch)
			}
		}
	}
}

func (a *accumulators) count(update task.Update, epoch int64) {
	source := updateSource{update.RDD, update.Partition}
	if len(a.byID) == 0 || epoch < a.newest[source] {
		return
	}
	if a.newest != nil && update.Complete {
		a.newest[source] = epoch
	}
	for id, t := range a.byID { // in any order: each is changed by itself
		old := t.sums[source]
		if old.complete && !update.Complete {
			continue
		}
		if i := slices.IndexFunc(update.Sums, func(s task.Sum) bool { return s.Accumulator == id }); i >= 0 {
			t.sums[source] = countedSum{update.Sums[i].Value, update.Complete}
			t.replace(old.value, update.Sums[i].Value)
		} else {
			delete(t.sums, source)
			t.replace(old.value, nil)
		}
	}
}

func (a *accumulators) values(id int64) (values [][]byte, open bool) {
	sums, open := a.copySums(id)
	for _, source := range slices.SortedFunc(maps.Keys(sums), func(x, y updateSource) int {
		return cmp.Or(cmp.Compare(x.rdd, y.rdd), cmp.Compare(x.partition, y.partition))
	}) {
		values = append(values, sums[source].value)
	}
	return values, open
}

// copySums holds the lock only briefly: a page may ask, and the scheduler needs it for each event.
func (a *accumulators) copySums(id int64) (sums map[updateSource]countedSum, open bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.byID[id]
	if t == nil {
		return nil, false
	}
	return maps.Clone(t.sums), true
}
