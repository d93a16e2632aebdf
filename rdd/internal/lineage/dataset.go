// Package lineage is the graph of an application's datasets, without their record types.
//
// A [Dataset] is one step. It knows its parents, how to decide its [Layout] on the driver, and how
// to compute a partition in a task. The driver and each executor have a [Graph] of their own.
package lineage

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/resources"
	"github.com/vonk/vonk/rdd/internal/resume"
)

// Dataset is one step of a lineage. The transformation that makes it sets its fields.
type Dataset struct {
	Graph *Graph
	ID    task.RDDID
	Type  *records.Type
	// Op is the function that made the dataset, and Site is the user's line that called it.
	Op, Site string
	// Detail holds the arguments that an executor's copy must agree on.
	Detail string
	// Purpose says, for the pages, why the planner runs a job on a dataset of its own. It may be empty.
	Purpose string
	// Call is nil if the dataset was made outside any definition. Position counts the
	// datasets that the call made before this dataset.
	Call     *Call
	Position int
	// Err is a bad argument, for the first action to report.
	Err error

	// Parents are read in the same task, unless the layout says to shuffle.
	Parents []*Dataset
	// Peers must be planned before this dataset too, but are not read.
	Peers []*Dataset
	// KeepsKeys says that each key stays in the partition that it came in.
	KeepsKeys bool
	// IsMeasured says that the map tasks of the dataset's shuffle return summaries.
	IsMeasured bool
	// IsOpaque says that the records of a source may differ between runs although its lists are the same.
	IsOpaque bool
	// OrderID is set on the driver if the dataset reports the order of its input. See accumulators.OrderID.
	OrderID int64

	// ComputeLayout runs on the driver, once the parents and peers have their layouts. If it
	// is nil, the dataset has the partitions of its first parent.
	ComputeLayout func(Planner) (Layout, error)
	// ListInput, if set, lists the input of a source ahead of ComputeLayout, and returns its digest. It is
	// called only with resume.dir, and gets a key for the source. Other sources are known by their lists.
	ListInput func(p Planner, source resume.Digest) (resume.Digest, error)
	// Compute gives a partition's records to a consumer. Other steps call Read instead.
	Compute func(t *executor.Task, partition int, out records.Consumer)
	// WriteShuffle is a map task: it writes a partition of the first parent for this dataset's reducers.
	WriteShuffle func(t *executor.Task)

	identity
	// parentsMu guards Parents, which a checkpoint drops once it is written.
	parentsMu   sync.Mutex
	isPersisted atomic.Bool
	releasing   sync.Once
	// planning is a lock whose waiters can be cancelled.
	planning chan struct{}
	// plan is set by the first action, and never on an executor's copy.
	plan      atomic.Pointer[Plan]
	summaries atomic.Pointer[[][]byte]
}

// Call is one call of a definition. It does not refer to its datasets, so each
// dataset can be freed by itself.
type Call struct {
	Graph *Graph
	ID    int
	Name  string
	// Err is final once the definition has returned.
	Err error
	// Broadcasts holds the broadcasts that the call's functions may use. On the
	// driver, that keeps them from being freed.
	Broadcasts []*Broadcast
	// Resources does the same for resources.
	Resources []*resources.Spec
	// Identity is set with resume.dir, unless the call's functions may depend on what no key covers.
	Identity *resume.Call
	// Fetched is where an executor has got the record of the call.
	Fetched Fetched
}

// New returns a dataset that is named after the nearest line of the user's code.
func New(g *Graph, op string, recordType *records.Type, parents []*Dataset) *Dataset {
	d := &Dataset{Graph: g, Type: recordType, Op: op, Site: callsite.Caller(), Parents: parents, planning: make(chan struct{}, 1)}
	if g.OnDriver() {
		d.ID = task.RDDID(g.Driver.NextID())
	}
	return d
}

// Failed returns a dataset whose every action fails. It belongs to no graph.
func Failed(err error) *Dataset {
	return &Dataset{Op: "a failed RDD", Type: records.TypeOf[struct{}](), Err: err}
}

// Name says which step this is: "Map at main.go:31".
func (d *Dataset) Name() string { return d.Op + " at " + d.Site }

// ShuffleID names the shuffle that the dataset reads its first parent through, if it does.
func (d *Dataset) ShuffleID() task.ShuffleID { return task.ShuffleID(d.ID) }

// NoCall is the call in the origin of a dataset that was made outside any definition.
const NoCall = -1

// Origin tells an executor where to find its copy of the dataset.
func (d *Dataset) Origin() task.Origin {
	if d.Call == nil {
		return task.Origin{Call: NoCall, Position: int(d.ID)}
	}
	return task.Origin{Call: d.Call.ID, Position: d.Position}
}

// Prerequisites returns the datasets that must be planned first: the parents and the peers.
func (d *Dataset) Prerequisites() []*Dataset {
	d.parentsMu.Lock()
	defer d.parentsMu.Unlock()
	return slices.Concat(d.Parents, d.Peers)
}

// Inputs returns the datasets whose records this dataset is made of. That leaves out the other
// side of a join, whose layout a shuffle only consults.
func (d *Dataset) Inputs() []*Dataset {
	if d.WriteShuffle == nil {
		return d.Prerequisites()
	}
	return d.Parents
}

// DropParents lets the dataset's past be freed.
func (d *Dataset) DropParents() {
	d.parentsMu.Lock()
	defer d.parentsMu.Unlock()
	d.Parents = nil
}

// Persist says where tasks keep the partitions. It does nothing in an executor's copy, since
// the plan of each stage has the storage level.
func (d *Dataset) Persist(storage task.Storage) {
	if d.Graph.OnDriver() {
		d.ReleaseWhenUnreachable()
		d.isPersisted.Store(storage != task.Storage{})
		d.Graph.Driver.tellDAGScheduler(dagscheduler.StorageChanged{RDD: d.ID, Storage: storage})
	}
}

// Check records a bad argument, unless an earlier one has been recorded.
func (d *Dataset) Check(err error) {
	if d.Err == nil && err != nil {
		d.Err = fmt.Errorf("%s: %w", d.Name(), err)
	}
}

// Require is Check for a condition.
func (d *Dataset) Require(ok bool, format string, args ...any) {
	if !ok {
		d.Check(fmt.Errorf(format, args...))
	}
}

// RequireFunction takes whether the user's function is set.
func (d *Dataset) RequireFunction(isSet bool) { d.Require(isSet, "the function is nil") }

// RequireCodec checks that the dataset's records can be sent between tasks.
func (d *Dataset) RequireCodec() records.Codec {
	c, err := d.Type.Codec()
	d.Check(err)
	return c
}

// RequirePartitions checks a number of partitions. With a least of 0, zero stands for the default.
func (d *Dataset) RequirePartitions(partitions, least int) {
	d.Require(partitions >= least && partitions <= MaxPartitions, "the number of partitions must be from 1 to %d, not %d", MaxPartitions, partitions)
}
