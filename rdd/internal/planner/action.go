// Package planner turns a lineage into what the DAGScheduler runs.
//
// Each call of an action gets an [Action]. Its Plan gives every dataset a layout, parents first.
// That is when files are listed, partitions are counted, and the jobs that sorts, checkpoints and
// broadcast joins depend on are run. RunJob then submits plain data that never changes.
package planner

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/running"
)

// Action is one call of an action on the driver. It may run several jobs.
type Action struct {
	// HasEffects says that the next jobs run for their side effects, and so are never speculated.
	HasEffects bool
	// Version is the dagscheduler.JobDone.Version of the latest job. It changes when the job's
	// input has been rolled back.
	Version int
	// OnResult, if set, gets each result of the next jobs as it arrives, with its place among the partitions.
	OnResult func(index int, result []byte)

	ctx   context.Context
	graph *lineage.Graph
	// op is the first word of name.
	op, name string
	// planning is the dataset whose layout is being computed, if any.
	planning *lineage.Dataset
	// rollbacks came before the results of the latest job.
	rollbacks lineage.Rollbacks
}

// Run calls the body of an action on an RDD, unless no action may run here or now.
func Run(ctx context.Context, op string, on replay.Handle, body func(*Action, *lineage.Dataset) error) (err error) {
	d := on.Dataset()
	a := &Action{ctx: ctx, graph: d.Graph, op: op, name: op + " at " + callsite.Caller()}
	// A task that waited for a job could hold the very core that the job needs.
	if !on.IsZero() && on.Scope.IsOpen() || d.Graph != nil && !d.Graph.OnDriver() || callsite.InTask() {
		err := fmt.Errorf("%s: an action cannot run inside a definition or a task; return the RDD or Job, and run it from the main program", a.name)
		on.Scope.Fail(err)
		return err
	}
	if d.Graph == nil { // the dataset descends from a failed RDD, whose error planning finds
		return a.Plan(d)
	}
	actions := &d.Graph.Driver.Actions
	if err := actions.Begin(); err != nil {
		return err
	}
	defer func() { actions.End(err) }()
	d.Graph.Driver.Reclaimer.BeforeAction()
	var release func()
	a.ctx, release = actions.Cancellable(d.Graph.Driver.Session.Attach(ctx))
	defer release()
	// Whatever the program can no longer reach is freed, and the program may have dropped
	// this RDD already.
	defer runtime.KeepAlive(d)
	if err = body(a, d); err == nil {
		return nil
	}
	switch d.Graph.Journal().ActionFailed(a.ctx, err); {
	case actions.IsStopped():
		return running.ErrStopped
	case ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) && !errors.Is(err, ctx.Err()):
		return fmt.Errorf("%w: %w", ctx.Err(), err)
	default:
		return err
	}
}

// Context implements lineage.Planner.
func (a *Action) Context() context.Context { return a.ctx }

// Name implements lineage.Planner.
func (a *Action) Name() string { return a.name }

// CallUser implements lineage.Planner.
func (a *Action) CallUser(f func() error) (err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("%s: panic on the driver: %v\n%s", a.name, panicked, callsite.Stack())
		}
	}()
	return f()
}

// RunJob implements lineage.Planner.
func (a *Action) RunJob(d *lineage.Dataset, partitions []int, resultTask []byte) (results [][]byte, err error) {
	if err := a.Plan(d); err != nil {
		return nil, err
	}
	rdd := d.Plan().RDD
	if partitions == nil {
		partitions = PartitionRange(0, rdd.Partitions)
	}
	job := dagscheduler.JobSubmitted{Properties: a.properties(d), RDD: rdd, Partitions: partitions, Action: resultTask, HasEffects: a.HasEffects}
	results, done := dagscheduler.AwaitJob(a.ctx, a.graph.Driver.Schedulers.Env.System(), job, a.OnResult)
	if a.Version, a.rollbacks = done.Version, done.Rollbacks; done.Err != nil {
		return nil, done.Err
	}
	return results, a.checkConsistent(d)
}

// RunMapStage runs the map side of a planned dataset's shuffle, and returns the bytes that each
// partition will read. The sizes are nil if the holders cannot tell them: a holder may be gone by now,
// and knows only the sizes of whole reducers.
func (a *Action) RunMapStage(d *lineage.Dataset) (sizes []int64, _ error) {
	dependency, driver := d.Plan().RDD.Shuffles[0], a.graph.Driver.Schedulers
	outputs, err := dagscheduler.RunMapStage(a.ctx, driver.Env.System(), dagscheduler.MapStageSubmitted{Properties: a.properties(d), Shuffle: dependency})
	if err != nil {
		return nil, err
	}
	partsByHolder, sizes := make([][]int64, len(outputs.Holders)), make([]int64, dependency.Reducers)
	for _, output := range outputs.Maps {
		partsByHolder[output.Holder] = append(partsByHolder[output.Holder], int64(output.Task))
	}
	for i, parts := range partsByHolder {
		if driver.Blocks.AddSizes(a.ctx, outputs.Holders[i].Address, shuffle.Blocks(dependency.ID), parts, sizes) != nil {
			return nil, context.Cause(a.ctx)
		}
	}
	return sumSlices(sizes, d.Layout().Slices, len(outputs.Maps)), nil
}

// sumSlices turns the sizes of reducers into those of slices. It returns nil if a slice has only part of a reducer.
func sumSlices(byReducer []int64, slices []task.Slice, maps int) []int64 {
	if slices == nil {
		return byReducer
	}
	sizes := make([]int64, len(slices))
	for i, s := range slices {
		if s.ToMap-s.FromMap < maps || s.FromByte > 0 || s.ToByte != task.LastByte {
			return nil
		}
		for _, size := range byReducer[s.FromReducer:s.ToReducer] {
			sizes[i] += size
		}
	}
	return sizes
}

// properties describes a job on d.
func (a *Action) properties(d *lineage.Dataset) dagscheduler.Properties {
	p := dagscheduler.Properties{Name: a.name, Pool: running.Pool(a.ctx), Group: running.Group(a.ctx)}
	if a.planning != nil {
		p.Purpose = strings.TrimSuffix("Prepares "+a.planning.Name()+": "+d.Purpose, ": ")
	}
	return p
}

// PartitionRange returns the numbers from one up to, but not including, another. It is never nil.
func PartitionRange(from, to int) []int {
	numbers := make([]int, to-from)
	for i := range numbers {
		numbers[i] = from + i
	}
	return numbers
}
