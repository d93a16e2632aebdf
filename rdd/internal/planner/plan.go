package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/rdd/internal/adaptive"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// Plan implements lineage.Planner.
func (a *Action) Plan(root *lineage.Dataset) error {
	if err := a.Identify(root); err != nil {
		return err
	}
	return a.plan(root)
}

func (a *Action) plan(root *lineage.Dataset) error {
	err := parentsFirst(root, func(d *lineage.Dataset) bool { return d.Plan() != nil }, a.planStep)
	if errors.As(err, new(lineage.Unmeasured)) {
		return a.planInRounds(root)
	}
	return err
}

// parentsFirst calls do for a dataset, after calling it for all the ancestors that are not done. It keeps its own
// stack, since a lineage may be very long.
func parentsFirst(root *lineage.Dataset, isDone func(*lineage.Dataset) bool, do func(*lineage.Dataset) error) error {
	for stack := []*lineage.Dataset{root}; len(stack) > 0; {
		d, depth := stack[len(stack)-1], len(stack)
		if !isDone(d) {
			for _, prerequisite := range slices.Backward(d.Prerequisites()) {
				if !isDone(prerequisite) {
					stack = append(stack, prerequisite)
				}
			}
		}
		if len(stack) > depth {
			continue
		}
		if err := do(d); err != nil {
			return err
		}
		stack = stack[:depth-1]
	}
	return nil
}

// planStep takes a dataset whose parents and peers are planned.
func (a *Action) planStep(d *lineage.Dataset) error {
	if err := checkUsable(d); err != nil {
		return err
	}
	return d.PlanOnce(a.ctx, func() (*lineage.Plan, error) { return a.buildPlan(d) })
}

func checkUsable(d *lineage.Dataset) error {
	switch {
	case d.Call != nil && d.Call.Err != nil:
		return d.Call.Err
	case d.Err != nil:
		return d.Err
	case d.Call == nil && d.Graph.Settings.Master.Kind != settings.Local:
		return fmt.Errorf("%s is outside any definition, so the executors of %s cannot rebuild it: "+
			"move it into a package-level rdd.Define, and pass that the RDDs it uses as arguments", d.Name(), d.Graph.Settings.Master.URL)
	}
	return nil
}

func (a *Action) buildPlan(d *lineage.Dataset) (_ *lineage.Plan, err error) {
	outer := a.planning
	defer func() { a.planning = outer }()
	a.planning = d
	var layout lineage.Layout
	if d.ComputeLayout != nil {
		if layout, err = d.ComputeLayout(a); err != nil {
			return nil, err
		}
	} else if layout = d.Parents[0].Layout().Partitioning(); !d.KeepsKeys {
		layout.Partitioner = ""
	}
	if layout.Partitions > lineage.MaxPartitions {
		return nil, fmt.Errorf("%s would have %d partitions, over the limit of %d", d.Name(), layout.Partitions, lineage.MaxPartitions)
	}
	return finishPlan(d, layout), nil
}

func finishPlan(d *lineage.Dataset, layout lineage.Layout) *lineage.Plan {
	noteLayout(d, layout)
	if register(d, layout.Shuffled); adaptive.Enabled(d) {
		layout.Estimate, layout.KeysMovedBy = adaptive.Estimate(d, layout), adaptive.KeysMovedBy(d, layout)
		adaptive.Announce(d, layout)
	}
	return &lineage.Plan{Layout: layout, RDD: schedulerRDD(d, layout)}
}

// register prepares a dataset for its first job.
func register(d *lineage.Dataset, isShuffled bool) {
	if d.Call == nil {
		d.Graph.Driver.Local.Add(d)
	}
	if d.Call == nil || isShuffled {
		d.ReleaseWhenUnreachable()
	}
}

func shuffleDependency(s lineage.Shuffle) *dagscheduler.ShuffleDependency {
	d := s.Dataset
	return &dagscheduler.ShuffleDependency{ID: d.ShuffleID(), Parent: d.Parents[0].Plan().RDD, Name: d.Name(), Origin: d.Origin(), Reducers: s.Reducers}
}

// schedulerRDD returns a dataset as the DAGScheduler sees it.
func schedulerRDD(d *lineage.Dataset, layout lineage.Layout) *dagscheduler.RDD {
	rdd := &dagscheduler.RDD{ID: d.ID, Name: d.Name(), Origin: d.Origin(), Partitions: layout.Partitions, Hosts: layout.Hosts, Checkpoint: layout.Checkpoint}
	if layout.Shuffled {
		rdd.Shuffles = []*dagscheduler.ShuffleDependency{shuffleDependency(lineage.Shuffle{Dataset: d, Reducers: cmp.Or(layout.Reducers, layout.Partitions)})}
		rdd.Slices = layout.Slices
		return rdd
	}
	for i, parent := range d.Parents {
		dependency := dagscheduler.NarrowDependency{Parent: parent.Plan().RDD}
		if layout.Needs != nil {
			dependency.Needs = func(partition int) (from, to int) { return layout.Needs(i, partition) }
		}
		rdd.Narrow = append(rdd.Narrow, dependency)
	}
	return rdd
}
