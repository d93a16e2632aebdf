package lineage

import (
	"cmp"
	"context"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// MaxPartitions keeps a slip from taking all of the driver's memory.
const MaxPartitions = 1 << 24

// ByHash is the partitioner of every shuffle that is not told otherwise.
const ByHash = "hash"

// Layout is how a dataset is divided.
type Layout struct {
	Partitions int
	// Partitioner names the rule that puts each key in a partition, if there is such a rule.
	Partitioner string
	// Shuffled says that the first parent is read through a shuffle.
	Shuffled bool
	// Slices, if set, has what each partition reads of that shuffle, which then has Reducers reducers.
	Slices   []task.Slice
	Reducers int
	// Estimate and Decisions are for adaptive.enabled. A layout need not set its Estimate.
	Estimate  Estimate
	Decisions []dagscheduler.PlanAdapted
	// KeysMovedBy names the join whose adapting has left keys in other partitions than their hashes give, if any.
	KeysMovedBy string
	// Needs returns the range of a parent's partitions that a partition reads. If it is
	// nil, a partition reads the parent's partition with the same number.
	Needs func(parent, partition int) (from, to int)
	// Hosts has the preferred hosts of each partition.
	Hosts [][]string
	// Checkpoint is the folder that replaces the parents.
	Checkpoint string
	// Snapshot is set if the dataset has records that a job of the planner has read.
	Snapshot *Snapshot
}

// Partitioning returns a layout with only the partitions and the partitioner of l.
func (l Layout) Partitioning() Layout {
	return Layout{Partitions: l.Partitions, Partitioner: l.Partitioner}
}

// SamePartitioning reports whether both layouts have the same partitions and partitioner.
func (l Layout) SamePartitioning(other Layout) bool {
	return l.Partitioner == other.Partitioner && l.Partitions == other.Partitions
}

// ReachedFrom returns l with Shuffled set, unless the parent is divided in that way already.
func (l Layout) ReachedFrom(parent *Dataset) Layout {
	l.Shuffled = !l.SamePartitioning(parent.Layout())
	return l
}

// CommonPartitioning returns a layout in which equal keys of all inputs are in one partition.
// It keeps what it can of the inputs' layouts, so that they need not be shuffled. Wanted is the
// number of partitions, or zero to leave that open.
func CommonPartitioning(wanted int, inputs ...*Dataset) Layout {
	first := inputs[0].Layout()
	allAgree, most, mostHashed := first.Partitioner != "", 1, 0
	for _, input := range inputs {
		l := input.Layout()
		allAgree = allAgree && l.SamePartitioning(first)
		if most = max(most, l.Partitions); l.Partitioner == ByHash {
			mostHashed = max(mostHashed, l.Partitions)
		}
	}
	if allAgree && cmp.Or(wanted, first.Partitions) == first.Partitions {
		return first.Partitioning()
	}
	if 10*mostHashed < most { // too few partitions to be worth keeping
		mostHashed = 0
	}
	return Layout{Partitions: cmp.Or(wanted, mostHashed, most), Partitioner: ByHash}
}

// Plan is a dataset as the first action has fixed it. It never changes.
type Plan struct {
	Layout
	// RDD is the dataset as the DAGScheduler sees it.
	RDD *dagscheduler.RDD
}

// Planner is what ComputeLayout may ask of the action that is planning the dataset.
type Planner interface {
	// Context ends when the action is cancelled.
	Context() context.Context
	// Name says which action this is: "Collect at main.go:40".
	Name() string
	// Plan plans a dataset and its ancestors.
	Plan(*Dataset) error
	// RunJob runs a result task on some partitions, or on all if partitions is nil. It
	// returns the tasks' results in that order.
	RunJob(d *Dataset, partitions []int, resultTask []byte) ([][]byte, error)
	// Rollbacks returns those that came before the results of the latest job.
	Rollbacks() Rollbacks
	// CallUser calls f, and turns a panic in the user's code into an error.
	CallUser(f func() error) error
}

// Plan returns nil until an action has planned the dataset.
func (d *Dataset) Plan() *Plan { return d.plan.Load() }

// Layout may be called on the driver, once the dataset is planned.
func (d *Dataset) Layout() Layout { return d.plan.Load().Layout }

// PlanOnce keeps the result of build, unless the dataset has a plan. Concurrent actions take
// turns, and if build fails, the next action tries again.
func (d *Dataset) PlanOnce(ctx context.Context, build func() (*Plan, error)) error {
	select {
	case d.planning <- struct{}{}:
		defer func() { <-d.planning }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if d.Plan() != nil {
		return nil
	}
	plan, err := build()
	if err == nil {
		d.plan.Store(plan)
	}
	return err
}
