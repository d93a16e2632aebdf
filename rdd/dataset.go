package rdd

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/task"
)

// RDD is a dataset of records of type T, divided into partitions, that is
// computed when an action needs it. It is a small handle: pass it by value.
//
// Transformations return no error. A bad argument is reported by the first
// action, with the file and line of the call.
type RDD[T any] struct {
	node *node[T]
	// scope is the call of a definition that the handle was made in or passed to.
	// What is derived from the handle belongs to that call while it is open.
	scope *scope
}

// Pair is a record with a key.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// KV makes a Pair.
func KV[K, V any](key K, value V) Pair[K, V] { return Pair[K, V]{key, value} }

// node is a dataset with its code.
type node[T any] struct {
	dataset
	compute computeFunc[T]
}

// computeFunc returns the records of a partition. Calling it does nothing yet.
type computeFunc[T any] func(t *executor.Task, partition int) iter.Seq[T]

// dataset is one step of a lineage, without its type.
type dataset struct {
	app *application
	id  task.RDDID
	// op is the function that made the dataset, and site the user's line.
	op, site string
	// detail holds the arguments that an executor's copy must agree on.
	detail string
	// call is nil if the dataset was made outside any definition.
	call     *call
	position int
	// err is a bad argument, for the first action to report.
	err   error
	typed typedNode

	// parents are read in the same task, unless the layout says to shuffle.
	parents []*dataset
	// peers must have their layouts first too, but are not read.
	peers []*dataset
	// cut guards parents and peers, which a checkpoint drops once it is written.
	cut sync.Mutex
	// lay decides the layout, on the driver, once the parents have theirs. If it
	// is nil, the dataset has the partitions of its first parent.
	lay func(*action) (layout, error)
	// keepsKeys says that each key stays in the partition that it came in.
	keepsKeys bool
	// writeShuffle computes a partition of the first parent as a map task.
	writeShuffle func(t *executor.Task)

	// storage is what Persist last asked for.
	storage atomic.Int32
	owning  sync.Once
	fixing  turnstile
	// fixed is set by the first action, and never on an executor's copy.
	fixed atomic.Pointer[fixedDataset]
}

// typedNode is what can be done with a node without knowing its type.
type typedNode interface {
	recordType() reflect.Type
	runAction(t *executor.Task, a taskAction) []byte
	// standIn returns a dataset of the same type that has only an id.
	standIn(task.RDDID) *dataset
}

// layout is how a dataset is divided.
type layout struct {
	partitions int
	// partitioner names the rule that puts each key in a partition, if there is one.
	partitioner string
	// shuffled says that the first parent is read through a shuffle.
	shuffled bool
	// needs maps a partition to those of a parent that it reads, if that is not
	// just the one with its own number.
	needs func(parent, partition int) (from, to int)
	hosts [][]string
	// checkpoint is the folder that replaces the parents.
	checkpoint string
}

type fixedDataset struct {
	layout
	rdd *dagscheduler.RDD
}

func (d *dataset) name() string { return d.op + " at " + d.site }

func (d *dataset) shuffleID() task.ShuffleID { return task.ShuffleID(d.id) }

// layout may be called on the driver, once the dataset is fixed.
func (d *dataset) layout() layout { return d.fixed.Load().layout }

// partitions may be called in a task.
func (d *dataset) partitions(t *executor.Task) int { return t.Dataset(d.id).Partitions }

// check records the first bad argument.
func (d *dataset) check(err error) {
	if d.err == nil && err != nil {
		d.err = fmt.Errorf("%s: %w", d.name(), err)
	}
}

func (d *dataset) require(ok bool, format string, args ...any) {
	if !ok {
		d.check(fmt.Errorf(format, args...))
	}
}

func (n *node[T]) recordType() reflect.Type { return reflect.TypeFor[T]() }

func (n *node[T]) standIn(id task.RDDID) *dataset {
	return &newStandIn[T](n.app, id, n.op, n.site).dataset
}

func newStandIn[T any](app *application, id task.RDDID, op, site string) *node[T] {
	n := &node[T]{dataset: dataset{app: app, id: id, op: op, site: site}}
	n.typed = n
	return n
}

// iterate is how everything reads a dataset: from a checkpoint, from the cache,
// or by computing it.
func (n *node[T]) iterate(t *executor.Task, partition int) (records iter.Seq[T]) {
	if storage := t.Dataset(n.id).Storage; storage != (task.Storage{}) {
		records = n.cached(t, partition, storage)
	} else {
		records = n.uncached(t, partition)
	}
	if n.app.settings.CheckReadOnly {
		return named(t, n.name(), records)
	}
	return records
}

func (n *node[T]) uncached(t *executor.Task, partition int) iter.Seq[T] {
	if folder := t.Dataset(n.id).Checkpoint; folder != "" {
		return n.readCheckpoint(t, folder, partition)
	}
	return n.compute(t, partition)
}

// sources returns the datasets that must have their layouts before this one.
func (d *dataset) sources() []*dataset {
	d.cut.Lock()
	defer d.cut.Unlock()
	return slices.Concat(d.parents, d.peers)
}

// input is an RDD of any type.
type input interface {
	parts() (*dataset, *scope)
}

var errZeroRDD = errors.New("the RDD is a zero value: an RDD must reach a definition through its arguments, and not through a variable")

func (r RDD[T]) parts() (*dataset, *scope) {
	if r.node == nil {
		return &failed[T](errZeroRDD).node.dataset, nil
	}
	return &r.node.dataset, r.scope
}

// failed returns an RDD whose every action fails.
func failed[T any](err error) RDD[T] {
	n := &node[T]{dataset: dataset{op: "a failed RDD", err: err}}
	n.typed = n
	return RDD[T]{node: n}
}

// newSource starts a lineage. The caller sets lay and compute.
func newSource[T any](sc *Context, op string) RDD[T] {
	if sc == nil {
		return failed[T](fmt.Errorf("%s at %s: the context is nil", op, callsite.Caller()))
	}
	return newRDD[T](sc.app, sc.scope, op, nil)
}

// derive adds a step to a lineage. The caller sets compute.
func derive[T any](op string, inputs ...input) RDD[T] {
	first, shared := inputs[0].parts()
	app, parents := first.app, make([]*dataset, len(inputs))
	for i, in := range inputs {
		var own *scope
		if parents[i], own = in.parts(); own != shared {
			shared = nil
		}
	}
	r := newRDD[T](app, shared, op, parents)
	for _, parent := range parents {
		r.node.require(parent.app == app || parent.app == nil || app == nil, "its inputs belong to different contexts")
	}
	return r
}

func newRDD[T any](app *application, s *scope, op string, parents []*dataset) RDD[T] {
	n := &node[T]{dataset: dataset{app: app, op: op, site: callsite.Caller(), parents: parents, fixing: make(turnstile, 1)}}
	if n.typed = n; app.onDriver() {
		n.id = task.RDDID(app.nextID())
	}
	s.add(&n.dataset)
	return RDD[T]{n, s}
}

func (app *application) nextID() int64 { return app.lastID.Add(1) - 1 }
