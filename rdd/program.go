package rdd

import (
	"fmt"
	"runtime/pprof"
	"sync"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

// program is the executors' side of the package: it rebuilds calls, once for
// each process, and runs tasks on them. Local and simulated executors rebuild
// too, so that captured state behaves there as it does on a cluster.
type program struct {
	app *application
	// loose is the driver's, if that is in this process.
	loose *looseDatasets

	mu    sync.Mutex
	calls map[int]*once[[]*dataset]
	// broadcasts holds each one's decoded value.
	broadcasts map[int64]*once[sharedValue]
}

// once is a value that the first task to need it makes. If that task is killed
// or fails, the next one tries.
type once[T any] struct {
	mu    sync.Mutex
	made  bool
	value T
}

func (o *once[T]) get(build func() T) T {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.made {
		o.value, o.made = build(), true
	}
	return o.value
}

func onceIn[K comparable, T any](p *program, table map[K]*once[T], key K) *once[T] {
	p.mu.Lock()
	defer p.mu.Unlock()
	if table[key] == nil {
		table[key] = &once[T]{}
	}
	return table[key]
}

// rebuilding is a call while an executor's task repeats it.
type rebuilding struct {
	program *program
	task    *executor.Task
	scope   *scope
}

func (app *application) newProgram() *program {
	return &program{
		app:   &application{settings: app.settings, files: app.files, log: app.log, probe: app.probe},
		loose: &app.loose, calls: map[int]*once[[]*dataset]{}, broadcasts: map[int64]*once[sharedValue]{},
	}
}

// Run implements executor.Program.
func (p *program) Run(t *executor.Task) []byte {
	if probe := p.app.probe; probe != nil && probe.Labels != nil {
		pprof.SetGoroutineLabels(probe.Labels)
	}
	plan := t.Plan()
	d := p.find(t, plan.Origin)
	if p.app.settings.CheckReadOnly {
		t.ReadOnly.Enter(t, d.name())
	}
	if plan.Action == nil {
		d.writeShuffle(t)
		return nil
	}
	if d.id != plan.RDD { // a checkpoint, which needs nothing of its parent but the type
		d = d.typed.standIn(plan.RDD)
	}
	a, err := codec.Unmarshal[taskAction](plan.Action)
	t.Check(err)
	return d.typed.runAction(t, a)
}

// Forget implements executor.Program.
func (p *program) Forget(group blocks.Group) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch group.Kind {
	case blocks.Call:
		delete(p.calls, int(group.Owner))
	case blocks.Broadcast:
		delete(p.broadcasts, group.Owner)
	default:
	}
}

func (p *program) find(t *executor.Task, origin task.Origin) *dataset {
	if origin.Call == looseCall {
		d := p.loose.find(task.RDDID(origin.Position))
		if d == nil {
			t.Check(fmt.Errorf("RDD %d is no longer in use", origin.Position))
		}
		return d
	}
	d := onceIn(p, p.calls, origin.Call).get(func() []*dataset { return p.rebuild(t, origin.Call) })[origin.Position]
	if p.app.settings.CheckReadOnly {
		for _, value := range d.call.shared {
			value.watch(t)
		}
	}
	return d
}

func (p *program) rebuild(t *executor.Task, id int) []*dataset {
	record, err := codec.Unmarshal[callRecord](t.FromDriver(callBlock(id)))
	t.Check(err)
	def := lookUpDefinition(record.Definition)
	if def == nil {
		t.Check(executor.Hopeless(fmt.Errorf("this executor has no definition %q: call Define at package level", record.Definition)))
	}
	s := &scope{call: &call{app: p.app, id: id, name: def.name}, replays: record.Replays}
	b := &rebuilding{p, t, s}
	s.rebuilding = b
	s.guard(func() {
		if err := def.rebuild(&Context{p.app, s}, record.Args, func(i int, zero handle) any { return zero.resolve(record.Handles[i], b) }); err != nil {
			s.fail(err)
		}
	})
	t.CheckFailed()
	datasets, unused := s.end()
	if s.call.err != nil { // perhaps only here and now, so it is worth a retry
		t.Check(fmt.Errorf("on executor %d, %w", t.Identity.ID, s.call.err))
	}
	if difference := compare(record.Steps, datasets, unused); difference != "" {
		t.Check(executor.Hopeless(fmt.Errorf("definition %q (%s) built something else on executor %d: %s; "+
			"its body must depend only on its arguments, so pass in what differs or wrap that in OnDriver", def.name, def.site, t.Identity.ID, difference)))
	}
	for i, d := range datasets {
		d.id = record.Steps[i].ID
		t.Check(executor.Hopeless(d.err))
	}
	return datasets
}

// compare describes the first difference between two builds of a call.
func compare(driver []step, rebuilt []*dataset, unused []replayed) string {
	for i := range max(len(driver), len(rebuilt)) {
		there, here := "nothing", "nothing"
		if i < len(driver) {
			there = driver[i].Shape
		}
		if i < len(rebuilt) {
			here = rebuilt[i].shape()
		}
		if here != there {
			return fmt.Sprintf("step %d is %s, where the driver has %s", i, here, there)
		}
	}
	if len(unused) > 0 {
		return "it skipped the call at " + unused[0].Site
	}
	return ""
}
