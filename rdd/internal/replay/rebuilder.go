package replay

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
)

// Rebuilder repeats the calls of definitions for an executor's tasks, once for each call.
// Local and simulated executors rebuild too, so that captured state behaves there as it does
// on a cluster.
type Rebuilder struct {
	graph *lineage.Graph
	// local is the driver's, if the driver is in this process.
	local *lineage.LocalDatasets

	mu         sync.Mutex
	calls      map[int]*Lazy[[]*lineage.Dataset]
	broadcasts map[int64]*Lazy[*lineage.Broadcast]
}

// NewRebuilder builds datasets in an executor's graph.
func NewRebuilder(graph *lineage.Graph, local *lineage.LocalDatasets) *Rebuilder {
	return &Rebuilder{graph: graph, local: local, calls: map[int]*Lazy[[]*lineage.Dataset]{}, broadcasts: map[int64]*Lazy[*lineage.Broadcast]{}}
}

// Lazy is a value that is made by the first task that needs it. If that task is killed
// or fails, the next task tries.
type Lazy[T any] struct {
	mu     sync.Mutex
	isMade bool
	value  T
}

// Get calls build unless an earlier call of build has returned.
func (l *Lazy[T]) Get(build func() T) T {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.isMade {
		l.value, l.isMade = build(), true
	}
	return l.value
}

func lazyIn[K comparable, T any](r *Rebuilder, table map[K]*Lazy[T], key K) *Lazy[T] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if table[key] == nil {
		table[key] = &Lazy[T]{}
	}
	return table[key]
}

// Forget drops the call or the broadcast that the driver has freed.
func (r *Rebuilder) Forget(group blocks.Group) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch group.Kind {
	case blocks.Call:
		delete(r.calls, int(group.Owner))
	case blocks.Broadcast:
		delete(r.broadcasts, group.Owner)
	default:
	}
}

// Find returns the executor's copy of a dataset.
func (r *Rebuilder) Find(t *executor.Task, origin task.Origin) *lineage.Dataset {
	if origin.Call == lineage.NoCall {
		d := r.local.Find(task.RDDID(origin.Position))
		if d == nil {
			t.Check(fmt.Errorf("RDD %d is no longer in use", origin.Position))
		}
		return d
	}
	d := r.datasetsOf(t, origin.Call)[origin.Position]
	d.Call.Fetched.Repeat(t)
	for _, b := range d.Call.Broadcasts {
		if b.Fetched.Repeat(t); r.graph.Settings.CheckReadOnly {
			b.Watch(t)
		}
	}
	return d
}

func (r *Rebuilder) datasetsOf(t *executor.Task, call int) []*lineage.Dataset {
	return lazyIn(r, r.calls, call).Get(func() []*lineage.Dataset { return r.rebuild(t, call) })
}

func (r *Rebuilder) rebuild(t *executor.Task, call int) []*lineage.Dataset {
	encoded, fetched := lineage.FetchShared(t, r.graph, recordBlock(call))
	record, err := codec.Unmarshal[callRecord](encoded)
	t.Check(err)
	def := lookUpDefinition(record.Definition)
	if def == nil {
		t.Check(executor.Hopeless(fmt.Errorf("this executor has no definition %q: call Define at package level", record.Definition)))
	}
	s := &Scope{call: &lineage.Call{Graph: r.graph, ID: call, Name: def.Name, Fetched: fetched}, values: record.Values, rebuilder: r, task: t}
	s.catchPanic(func() {
		args := records.Pointer(reflect.New(def.Args).UnsafePointer())
		err := def.decodeArgs(record.Args, args, func(i int, variable reflect.Value) { def.ArgumentAt(variable).resolve(record.References[i], s) })
		if err != nil {
			s.Fail(err)
			return
		}
		def.Build(Context{r.graph, s}, args)
	})
	t.CheckFailed()
	datasets, unusedValues := s.close()
	if s.call.Err != nil { // the cause may lie with this executor or this moment, so a retry is worthwhile
		t.Check(fmt.Errorf("on executor %d, %w", t.Identity.ID, s.call.Err))
	}
	if difference := firstDifference(record.Steps, datasets, unusedValues); difference != "" {
		t.Check(executor.Hopeless(fmt.Errorf("definition %q (%s) built something else on executor %d: %s; "+
			"its body must depend only on its arguments, so pass in what differs or wrap that in OnDriver", def.Name, def.site, t.Identity.ID, difference)))
	}
	for i, d := range datasets {
		d.ID = record.Steps[i].ID
		t.Check(executor.Hopeless(d.Err))
	}
	return datasets
}

// firstDifference compares what the driver and an executor have built in one call.
func firstDifference(driver []step, rebuilt []*lineage.Dataset, unusedValues []driverValue) string {
	for i := range max(len(driver), len(rebuilt)) {
		there, here := "nothing", "nothing"
		if i < len(driver) {
			there = driver[i].Shape
		}
		if i < len(rebuilt) {
			here = shapeOf(rebuilt[i])
		}
		if here != there && (i >= min(len(driver), len(rebuilt)) || !driver[i].IsFailed) {
			return fmt.Sprintf("step %d is %s, where the driver has %s", i, here, there)
		}
	}
	if len(unusedValues) > 0 {
		return "it skipped the call at " + unusedValues[0].Site
	}
	return ""
}
