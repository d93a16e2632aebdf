package rdd

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

// action is one call of an action on the driver. It may run several jobs.
type action struct {
	ctx context.Context
	app *application
	// name says which action and where: "Collect at main.go:40".
	name string
	// hasEffects says that its last job runs for its side effects.
	hasEffects bool
	// version is the dagscheduler.JobDone.Version of its latest job.
	version int
}

// taskAction is what a result task does with its records. These few need no
// function from the user: every other action is a transformation before one of them.
type taskAction struct {
	Kind taskActionKind
	// Limit is the most records to collect, or negative for all.
	Limit int
	// Staging is the folder to save in, and Encoding says how.
	Staging  store.Path
	Encoding output.Encoding
}

type taskActionKind int

const (
	collectRecords taskActionKind = iota
	countRecords
	saveRecords
	saveCheckpoint
)

func (n *node[T]) runAction(t *executor.Task, a taskAction) []byte {
	switch a.Kind {
	case countRecords:
		return n.count(t)
	case saveRecords:
		return n.save(t, a)
	case saveCheckpoint:
		return n.writeCheckpoint(t, a.Staging)
	default:
		return n.collect(t, a.Limit)
	}
}

// act runs the body of an action on an RDD, if that is allowed.
func act[R any](ctx context.Context, op string, on input, body func(*action) (R, error)) (none R, _ error) {
	d, s := on.parts()
	a := &action{ctx: ctx, app: d.app, name: op + " at " + callsite.Caller()}
	// A task that waited for a job could hold the very core that the job needs.
	if s.isOpen() || d.app != nil && !d.app.onDriver() || callsite.InTask() {
		err := fmt.Errorf("%s: an action cannot run inside a definition or a task; return the RDD or Job, and run it from the main program", a.name)
		s.fail(err)
		return none, err
	}
	if d.app == nil { // it descends from a failed RDD, which this finds
		return none, a.fix(d)
	}
	if err := d.app.beginAction(); err != nil {
		return none, err
	}
	defer d.app.endAction()
	var leave func()
	a.ctx, leave = d.app.running.join(ctx)
	defer leave()
	// Whatever the program can no longer reach is freed, and it may have let go of
	// this RDD already.
	defer runtime.KeepAlive(d)
	result, err := body(a)
	switch {
	case err == nil:
		return result, nil
	case d.app.life.Err() != nil:
		return none, ErrStopped
	case ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) && !errors.Is(err, ctx.Err()):
		return none, fmt.Errorf("%w: %w", ctx.Err(), err)
	}
	return none, err
}

func (app *application) beginAction() error {
	app.mu.Lock()
	defer app.mu.Unlock()
	if app.life.Err() != nil {
		return ErrStopped
	}
	if failure := app.failure.Swap(nil); failure != nil {
		return *failure
	}
	app.actions.Add(1)
	return nil
}

func (app *application) endAction() {
	app.accumulators.show(app.monitor, false)
	if app.progress != nil {
		app.progress.Settle()
	}
	app.actions.Done()
}

// run runs a job on some partitions of a dataset, or on all if partitions is nil.
// It returns the tasks' results in that order.
func (a *action) run(d *dataset, partitions []int, what taskAction) ([][]byte, error) {
	if err := a.fix(d); err != nil {
		return nil, err
	}
	rdd := d.fixed.Load().rdd
	if partitions == nil {
		partitions = span(0, rdd.Partitions)
	}
	encoded, err := codec.Marshal(what)
	if err != nil {
		return nil, err
	}
	job := dagscheduler.JobSubmitted{Properties: a.properties(), RDD: rdd, Partitions: partitions, Action: encoded, HasEffects: a.hasEffects}
	results, version, err := dagscheduler.RunJob(a.ctx, a.app.driver.Env.System(), job)
	a.version = version
	return results, err
}

func (a *action) properties() dagscheduler.Properties {
	return dagscheduler.Properties{Name: a.name, Pool: label[poolKey](a.ctx), Group: label[groupKey](a.ctx)}
}

func span(from, to int) []int {
	numbers := make([]int, to-from)
	for i := range numbers {
		numbers[i] = from + i
	}
	return numbers
}
