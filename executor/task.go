package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/cache"
	"github.com/vonk/vonk/executor/internal/sentinel"
	"github.com/vonk/vonk/executor/memory"
	"github.com/vonk/vonk/executor/task"
)

// Task is a running task, as the data plane sees it. Its context ends when the task is killed.
//
// Failures unwind the task by a panic, so no loop can take one for the end of its input. The
// first failure is also recorded here, and is reported even if user code recovers from the
// panic.
type Task struct {
	context.Context
	task.Description
	Identity *Identity
	Blocks   *blocks.Manager
	Cache    *cache.Store
	Memory   *memory.Account
	Metrics  task.Metrics
	Updates  []task.Update
	Counts   []task.Count
	Misses   []task.CacheMiss
	// Output describes what a map task has written.
	Output   task.Result
	ReadOnly ReadOnly
	// Buffered is the total size of the read buffers that the task has decoded records from. A
	// record may point into its buffer, so this bounds the memory that an operator keeps alive
	// by holding records.
	Buffered int64

	plan    *plan
	faults  taskFaults
	failure atomic.Pointer[task.Failure]
	// notKilled lets Poll skip checking the context. It is set after pollsBeforeWatching
	// polls, and cleared shortly after the context ends.
	notKilled atomic.Bool
	polls     int
	spills    int64
	cleanups  []func()
	locals    locals
}

// Plan returns the plan that all tasks of the set share.
func (t *Task) Plan() *task.Plan { return &t.plan.Plan }

// Dataset returns what the driver decided about an RDD of this stage.
func (t *Task) Dataset(id task.RDDID) task.Dataset { return t.plan.datasets[id] }

// Reads reports whether the stage reads a shuffle. The driver leaves a shuffle out if its
// input is partitioned correctly already.
func (t *Task) Reads(id task.ShuffleID) bool {
	_, reads := t.plan.inputs[id]
	return reads
}

// Input returns the locations of the map outputs of a shuffle that this stage reads.
func (t *Task) Input(id task.ShuffleID) task.ShuffleInput { return t.plan.inputs[id] }

// Slice returns what a partition reads of a shuffle, which has the id of the dataset that reads it.
func (t *Task) Slice(id task.ShuffleID, partition int) task.Slice {
	if planned := t.Dataset(task.RDDID(id)).Slices; planned != nil {
		return planned[partition]
	}
	return task.Slice{FromReducer: partition, ToReducer: partition + 1, ToMap: len(t.Input(id).Maps), ToByte: task.LastByte}
}

// Abort ends the task with a failure. It does not return.
func (t *Task) Abort(failure *task.Failure) {
	t.fail(failure)
	panic(failure)
}

func (t *Task) fail(failure *task.Failure) { t.failure.CompareAndSwap(nil, failure) }

// Check aborts the task if err is not nil. The task is retried, unless err was marked by Hopeless.
func (t *Task) Check(err error) {
	if err != nil {
		t.Abort(&task.Failure{
			Kind: kindOf(err), Message: err.Error(), Sentinels: sentinel.NamesIn(err),
			DiskFull: errors.Is(err, blocks.ErrDiskFull), Unreachable: errors.Is(err, blocks.ErrUnreachable), Rule: ruleOf(err),
		})
	}
}

func kindOf(err error) task.FailureKind {
	if errors.As(err, &hopeless{}) {
		return task.Hopeless
	}
	return task.Errored
}

// RegisterSentinel lets errors.Is find err in the Failure of a task whose error matched err. Every
// process of an application must register the same errors, in the same order.
func RegisterSentinel(err error) { sentinel.Register(err) }

// CheckKilled aborts the task if it was killed.
func (t *Task) CheckKilled() {
	if t.Err() != nil {
		t.Abort(&task.Failure{Kind: task.Killed, Message: "killed"})
	}
}

// Poll is a cheaper CheckKilled for loops over records. It costs one atomic load, and may
// notice a kill slightly later.
func (t *Task) Poll() {
	if !t.notKilled.Load() {
		t.pollContext()
	}
}

// pollsBeforeWatching spares a tiny task the cost of watching its context.
const pollsBeforeWatching = 64

func (t *Task) pollContext() {
	t.CheckKilled()
	if t.polls++; t.polls == pollsBeforeWatching {
		t.notKilled.Store(true)
		stop := context.AfterFunc(t.Context, func() { t.notKilled.Store(false) })
		t.Defer(func() { stop() })
	}
}

// CheckFailed aborts the task again if user code has swallowed a failure. Call
// it before keeping anything that the task has computed.
func (t *Task) CheckFailed() {
	if failure := t.failure.Load(); failure != nil {
		panic(failure)
	}
}

type hopeless struct{ error }

func (h hopeless) Unwrap() error { return h.error }

// Hopeless marks an error as permanent, so that the task is not retried. It returns nil for a
// nil error.
func Hopeless(err error) error {
	if err == nil {
		return nil
	}
	return hopeless{err}
}

// Share copies to this executor a block of the driver that every executor needs, unless the block
// is here already. Executors relay a large block to each other.
func (t *Task) Share(id blocks.ID) {
	isHere, start := t.Blocks.Has(id), actors.Elapsed(t)
	err := t.Blocks.Share(t, t.Identity.Driver, id)
	if !isHere {
		t.Metrics.FetchWait += actors.Elapsed(t) - start
	}
	if err != nil {
		t.Check(fmt.Errorf("fetching from the driver: %w", err))
	}
}

// FromDriver fetches a block that the driver serves.
func (t *Task) FromDriver(id blocks.ID) []byte {
	return slices.Concat(slices.Collect(t.DriverFrames(id, 0))...)
}

// DriverFrames streams a segment of a block that the driver serves.
func (t *Task) DriverFrames(id blocks.ID, segment int) iter.Seq[[]byte] {
	return t.frames(t.Identity.Driver, "fetching from the driver", id, segment)
}

// LocalFrames streams a segment of one of the executor's own blocks.
func (t *Task) LocalFrames(id blocks.ID, segment int) iter.Seq[[]byte] {
	return t.frames(t.Blocks.Address(), "reading scratch data", id, segment)
}

func (t *Task) frames(address, doing string, id blocks.ID, segment int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		f := t.Blocks.Fetch(t, address, id.Group, []int64{id.Part}, segment)
		defer t.EndFetch(f)
		for {
			frame, err := f.Next()
			if errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				t.Check(fmt.Errorf("%s: %w", doing, err))
			}
			if !yield(frame) {
				return
			}
		}
	}
}

// EndFetch closes a fetch, and counts the time that it has cost the task.
func (t *Task) EndFetch(f *blocks.Fetch) {
	t.Metrics.FetchWait += f.Waited()
	f.Close()
}

// NewSpill returns the id for a new spill block. The block is removed when the task ends, at
// the latest.
func (t *Task) NewSpill() blocks.ID {
	t.spills++
	return blocks.ID{Group: t.spillGroup(), Part: t.spills}
}

func (t *Task) spillGroup() blocks.Group { return blocks.Group{Kind: blocks.Spill, Owner: int64(t.ID)} }

// Defer calls f when the task ends, whether it succeeds or fails.
func (t *Task) Defer(f func()) { t.cleanups = append(t.cleanups, f) }

func (t *Task) release() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	t.locals.release()
	if t.spills > 0 {
		t.Blocks.RemoveGroup(t.spillGroup())
	}
	t.Metrics.PeakMemory = t.Memory.Peak()
	t.Memory.Close()
}
