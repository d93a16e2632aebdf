package accumulators

import (
	"encoding/binary"
	"sync"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
)

// Order sums up the records of a partition, as one step has read them.
type Order struct {
	// records depends only on which records there were, and sequence also on their order.
	records, sequence uint64
}

// Add takes the hash of the next record.
func (o *Order) Add(hash uint64) {
	const oddMultiplier = 0x9e3779b97f4a7c15
	o.records, o.sequence = o.records+hash, (o.sequence^o.sequence>>32)*oddMultiplier+hash
}

// OrderID returns the id for which the orders of a group travel as sums. No accumulator has that id.
func OrderID(group task.RDDID) int64 { return ^int64(group) }

func isOrder(update task.Update) bool { return len(update.Sums) == 1 && update.Sums[0].Accumulator < 0 }

// Report tells the driver how a step has read a whole partition. The steps that must agree on the order
// have the same group.
func (o Order) Report(t *executor.Task, group, step task.RDDID, partition int) {
	value := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, o.records), o.sequence)
	report(t, task.Update{RDD: step, Partition: partition, Complete: true, Sums: []task.Sum{{Accumulator: OrderID(group), Value: value}}})
}

// Orders finds the steps of a group that have read the same records in different orders. The zero
// value is ready.
type Orders struct {
	mu sync.Mutex
	// groups has, for each group and partition, the latest reading of each step.
	groups map[task.RDDID]map[int]map[task.RDDID]orderAt
	// differing holds the partitions, by group, whose latest readings differ.
	differing map[partitionID]bool
}

type orderAt struct {
	Order
	epoch int64
}

// Open adds a group.
func (o *Orders) Open(group task.RDDID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.groups == nil {
		o.groups, o.differing = map[task.RDDID]map[int]map[task.RDDID]orderAt{}, map[partitionID]bool{}
	}
	o.groups[group] = map[int]map[task.RDDID]orderAt{}
}

// Close forgets a group.
func (o *Orders) Close(group task.RDDID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for partition := range o.groups[group] {
		delete(o.differing, partitionID{group, partition})
	}
	delete(o.groups, group)
}

// update takes an update for which isOrder holds. It reports whether that is the step's latest reading.
func (o *Orders) update(update task.Update, epoch int64) (isLatest bool) {
	group, value := task.RDDID(^update.Sums[0].Accumulator), update.Sums[0].Value
	o.mu.Lock()
	defer o.mu.Unlock()
	partitions := o.groups[group]
	if partitions == nil || epoch < partitions[update.Partition][update.RDD].epoch {
		return false
	}
	if partitions[update.Partition] == nil {
		partitions[update.Partition] = map[task.RDDID]orderAt{}
	}
	steps := partitions[update.Partition]
	steps[update.RDD] = orderAt{Order{binary.LittleEndian.Uint64(value), binary.LittleEndian.Uint64(value[8:])}, epoch}
	delete(o.differing, partitionID{group, update.Partition})
	sequences := map[uint64]uint64{}
	for _, read := range steps { // the order does not matter: any pair that differs is found
		if other, isKnown := sequences[read.records]; isKnown && other != read.sequence {
			o.differing[partitionID{group, update.Partition}] = true
		}
		sequences[read.records] = read.sequence
	}
	return true
}

// Differing returns the steps whose readings differ within their group, each with the first such partition.
func (o *Orders) Differing() (partitions map[task.RDDID]int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.differing) == 0 {
		return nil
	}
	partitions = map[task.RDDID]int{}
	for at := range o.differing {
		for step := range o.groups[at.rdd][at.partition] {
			if earlier, isKnown := partitions[step]; !isKnown || at.partition < earlier {
				partitions[step] = at.partition
			}
		}
	}
	return partitions
}
