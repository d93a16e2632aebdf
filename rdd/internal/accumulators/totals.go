// Package accumulators adds up values from tasks.
//
// In a task, each step gathers its sums for one partition in a [Pending]. They travel with the
// task's result, and the DAGScheduler passes them to the driver's [Totals]. Totals keeps the
// latest sum of each partition of each RDD, so a partition that is computed twice counts once.
package accumulators

import (
	"maps"
	"slices"
	"sync"

	"github.com/vonk/vonk/executor/task"
)

// Totals holds the accumulators of one driver. The zero value is ready.
type Totals struct {
	// Orders gets the updates that are no sums of an accumulator.
	Orders Orders

	// showing keeps an older total from being shown after a newer total. It is locked before mu.
	showing sync.Mutex

	mu   sync.Mutex
	byID map[int64]*accumulator
	// newestEpochs is nil until a rollback. It then holds the epoch of each partition's complete
	// computation, so that a straggler from before the rollback cannot replace its sums.
	newestEpochs map[partitionID]int64
	// tracking is nil without resume.dir.
	tracking *tracking
}

type accumulator struct {
	sums map[partitionID]partitionSum
	// attempts is the total of a counter of every attempt.
	attempts int64
	display
}

type partitionSum struct {
	value []byte
	// complete is false if the computation was cut short, as by Take.
	complete bool
}

type partitionID struct {
	rdd       task.RDDID
	partition int
}

// Open adds an accumulator. Format merges its sums into text for the pages.
func (t *Totals) Open(id int64, name string, format func(sums [][]byte) string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID == nil {
		t.byID = map[int64]*accumulator{}
	}
	t.byID[id] = &accumulator{sums: map[partitionID]partitionSum{}, display: display{name: name, format: format, changedSize: 1}}
}

// Close forgets an accumulator.
func (t *Totals) Close(id int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if delete(t.byID, id); len(t.byID) == 0 {
		clear(t.newestEpochs)
	}
}

// RolledBack implements dagscheduler.Accumulators.
func (t *Totals) RolledBack() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.newestEpochs == nil {
		t.newestEpochs = map[partitionID]int64{}
	}
}

// Update implements dagscheduler.Accumulators.
func (t *Totals) Update(update task.Update, epoch int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	source := partitionID{update.RDD, update.Partition}
	if isOrder(update) {
		if t.Orders.update(update, epoch) && t.tracking != nil {
			t.tracking.computed[source], t.tracking.orders = true, append(t.tracking.orders, update)
		}
		return
	}
	if len(t.byID) == 0 || epoch < t.newestEpochs[source] {
		return
	}
	if t.newestEpochs != nil && update.Complete {
		t.newestEpochs[source] = epoch
	}
	if t.tracking != nil {
		t.track(update)
	}
	t.apply(update)
}

func (t *Totals) apply(update task.Update) {
	source := partitionID{update.RDD, update.Partition}
	for id, a := range t.byID { // the order does not matter, since accumulators are independent
		old := a.sums[source]
		if old.complete && !update.Complete {
			continue
		}
		if i := slices.IndexFunc(update.Sums, func(s task.Sum) bool { return s.Accumulator == id }); i >= 0 {
			a.sums[source] = partitionSum{update.Sums[i].Value, update.Complete}
			a.noteReplaced(old.value, update.Sums[i].Value)
		} else {
			delete(a.sums, source)
			a.noteReplaced(old.value, nil)
		}
	}
}

// Sums returns an accumulator's encoded sums, in order of RDD and partition.
func (t *Totals) Sums(id int64) (values [][]byte, isOpen bool) {
	sums, isOpen := t.copySums(id)
	for _, source := range slices.SortedFunc(maps.Keys(sums), partitionID.compare) {
		values = append(values, sums[source].value)
	}
	return values, isOpen
}

// copySums holds the lock only briefly, because the DAGScheduler needs the lock for each task.
func (t *Totals) copySums(id int64) (sums map[partitionID]partitionSum, isOpen bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.byID[id]
	if a == nil {
		return nil, false
	}
	return maps.Clone(a.sums), true
}
