package accumulators

import (
	"cmp"
	"maps"
	"slices"

	"github.com/vonk/vonk/executor/task"
)

// tracking is what Totals keeps for a run that can be resumed.
type tracking struct {
	// changed has the partitions whose sums have changed since TakeChanged, and computed those that a task of
	// this run has read to their end.
	changed, computed map[partitionID]bool
	// otherLayout has the restored partitions of the RDDs that an earlier run may have divided in another way.
	otherLayout map[task.RDDID][]int
	// computedRDDs has the RDDs of the partitions in computed.
	computedRDDs map[task.RDDID]bool
	// orders has the orders that have been reported since TakeChanged.
	orders []task.Update
}

// TrackChanges must come before TakeChanged and Restore.
func (t *Totals) TrackChanges() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tracking = &tracking{map[partitionID]bool{}, map[partitionID]bool{}, map[task.RDDID][]int{}, map[task.RDDID]bool{}, nil}
}

// track comes before a task's update is applied.
func (t *Totals) track(update task.Update) {
	source := partitionID{update.RDD, update.Partition}
	for _, partition := range t.tracking.otherLayout[update.RDD] {
		t.apply(task.Update{RDD: update.RDD, Partition: partition, Complete: true})
		t.tracking.changed[partitionID{update.RDD, partition}] = true
	}
	delete(t.tracking.otherLayout, update.RDD)
	if update.Complete {
		t.tracking.computed[source], t.tracking.computedRDDs[update.RDD] = true, true
	}
	if len(update.Sums) > 0 || len(t.updateOf(source).Sums) > 0 {
		t.tracking.changed[source] = true
	}
}

// updateOf returns the update that would give a partition its present sums.
func (t *Totals) updateOf(source partitionID) task.Update {
	update := task.Update{RDD: source.rdd, Partition: source.partition, Complete: true}
	for id, a := range t.byID {
		if sum, isSet := a.sums[source]; isSet {
			update.Sums, update.Complete = append(update.Sums, task.Sum{Accumulator: id, Value: sum.value}), update.Complete && sum.complete
		}
	}
	return update
}

// TakeChanged returns the sums of each partition whose sums tasks have changed since the last call, and the new orders.
func (t *Totals) TakeChanged() (updates []task.Update) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, source := range slices.SortedFunc(maps.Keys(t.tracking.changed), partitionID.compare) {
		updates = append(updates, t.updateOf(source))
	}
	clear(t.tracking.changed)
	updates, t.tracking.orders = append(updates, t.tracking.orders...), nil
	return updates
}

// Restore applies an update of an earlier run, unless this run has computed the partition. If the earlier run
// had another layout, its sums count only until this run computes any partition of the RDD.
func (t *Totals) Restore(update task.Update, hasOtherLayout bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tracking.computed[partitionID{update.RDD, update.Partition}] || hasOtherLayout && t.tracking.computedRDDs[update.RDD] {
		return
	}
	if isOrder(update) {
		if !hasOtherLayout {
			t.Orders.update(update, 0)
		}
	} else if t.apply(update); hasOtherLayout {
		t.tracking.otherLayout[update.RDD] = append(t.tracking.otherLayout[update.RDD], update.Partition)
	}
}

func (x partitionID) compare(y partitionID) int {
	return cmp.Or(cmp.Compare(x.rdd, y.rdd), cmp.Compare(x.partition, y.partition))
}
