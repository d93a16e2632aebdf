package planner

import (
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/resume"
)

// With resume.dir, every dataset gets its key before it gets a layout. A key needs the listing of each source, but
// no job. So an action that an earlier run has finished is not planned at all, and neither is the past of a checkpoint.

// Identify gives a dataset and its ancestors their nodes, and restores their checkpoints. It does nothing
// without resume.dir.
func (a *Action) Identify(root *lineage.Dataset) error {
	if a.graph.Journal() == nil {
		return nil
	}
	return parentsFirst(root, (*lineage.Dataset).IsIdentified, func(d *lineage.Dataset) error {
		if err := checkUsable(d); err != nil {
			return err
		}
		return d.IdentifyOnce(a.ctx, func() error { return a.identify(d) })
	})
}

// identify takes a dataset whose parents and peers are identified.
func (a *Action) identify(d *lineage.Dataset) error {
	journal := a.graph.Journal()
	if d.Node() == nil {
		node, err := journal.Identify(a.ctx, describe(d), a.inputOf(d))
		if err != nil {
			return err
		}
		d.SetNode(node)
	}
	if journal.MustConfirm(d.Node()) {
		return a.confirm(d)
	}
	c, err := journal.RestoreCheckpoint(a.ctx, d.Node())
	if c == nil {
		return err
	}
	return d.PlanOnce(a.ctx, func() (*lineage.Plan, error) {
		d.DropParents()
		d.RetireWith(*c)
		layout := lineage.Layout{Partitions: c.Partitions, Partitioner: c.Partitioner, Checkpoint: c.Folder.URL()}
		layout.Estimate = lineage.Estimate{Likely: c.LikelyBytes, Most: c.MostBytes}
		return finishPlan(d, layout), nil
	})
}

func describe(d *lineage.Dataset) resume.Dataset {
	nodesOf := func(datasets []*lineage.Dataset) (nodes []*resume.Node) {
		for _, d := range datasets {
			nodes = append(nodes, d.Node())
		}
		return nodes
	}
	// The user's line is left out, because it moves when a bug is fixed.
	described := resume.Dataset{
		ID: d.ID, Name: d.Name(), Inputs: nodesOf(d.Inputs()), Prerequisites: nodesOf(d.Prerequisites()), IsOpaque: d.IsOpaque, OrderID: d.OrderID,
		Shape: resume.Hash{}.Text(d.Op).Number(int64(d.Position)).Type(d.Type.Reflect).Sum(), Detail: resume.Hash{}.Text(d.Detail).Sum(),
	}
	if d.Call != nil {
		described.Call = d.Call.Identity
	}
	return described
}

// inputOf returns nil unless the dataset is a source.
func (a *Action) inputOf(d *lineage.Dataset) func(source resume.Digest) (resume.Digest, error) {
	if len(d.Prerequisites()) > 0 {
		return nil
	}
	return func(source resume.Digest) (resume.Digest, error) {
		if d.ListInput != nil {
			return d.ListInput(a, source)
		}
		err := a.plan(d)
		return d.ListsDigest(), err
	}
}

// confirm finds the facts about a dataset anew.
func (a *Action) confirm(d *lineage.Dataset) error {
	if err := a.plan(d); err != nil {
		return err
	}
	for _, shuffle := range d.Plan().RDD.Shuffles {
		job := dagscheduler.MapStageSubmitted{Properties: a.properties(d), Shuffle: shuffle}
		if _, err := dagscheduler.RunMapStage(a.ctx, a.graph.Driver.Schedulers.Env.System(), job); err != nil {
			return err
		}
	}
	return nil
}

// noteLayout tells the journal how a dataset has been divided.
func noteLayout(d *lineage.Dataset, layout lineage.Layout) {
	journal := d.Graph.Journal()
	if journal == nil {
		return
	}
	if journal.Planned(d.Node(), layout.Partitions); layout.Slices == nil {
		return
	}
	var h resume.Hash
	for _, s := range layout.Slices {
		h = h.Number(int64(s.FromReducer)).Number(int64(s.ToReducer)).Number(int64(s.FromMap)).Number(int64(s.ToMap)).Number(s.FromByte).Number(s.ToByte)
	}
	journal.Found(d.Node(), resume.Layout, h.Sum())
}

// BeginStep identifies a dataset, and starts the step of an action on it. Op and args are as for
// resume.Journal.Begin. The step is nil if nothing can be reused or stored.
func (a *Action) BeginStep(d *lineage.Dataset, op string, args resume.Hash) (*resume.Step, error) {
	if err := a.Identify(d); err != nil {
		return nil, err
	}
	return a.graph.Journal().Begin(d.Node(), a.name, op, args.Sum()), nil
}

// StartStep plans the dataset of a step that cannot be reused.
func (a *Action) StartStep(step *resume.Step, d *lineage.Dataset) error {
	if err := step.Start(a.ctx); err != nil {
		return err
	}
	if err := a.Plan(d); err != nil {
		return err
	}
	return step.Start(a.ctx) // planning may have made a checkpoint of a shuffle that the action reads too
}

// Remember returns the results that an earlier run has stored for an action. If there are none, it plans the
// dataset, calls compute and stores the results. If compute sets HasEffects, no rerun repeats it.
func (a *Action) Remember(d *lineage.Dataset, args resume.Hash, compute func() ([][]byte, error)) (results [][]byte, isReused bool, _ error) {
	step, err := a.BeginStep(d, a.op, args)
	if err != nil {
		return nil, false, err
	}
	defer step.End()
	if results, isReused, err = step.Reuse(a.ctx); isReused || err != nil {
		return results, isReused, err
	}
	if err = a.StartStep(step, d); err == nil {
		results, err = compute()
	}
	if err == nil {
		err = step.Store(a.ctx, results, a.HasEffects)
	}
	return results, false, err
}
