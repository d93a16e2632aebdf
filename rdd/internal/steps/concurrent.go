package steps

import (
	"context"
	"sync"

	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// MaxConcurrent keeps a slip from starting a goroutine for every record.
const MaxConcurrent = 100_000

// readAhead is the size of a window, as a multiple of the limit. The spare slots keep the workers
// busy while one call is slow.
const readAhead = 4

// Call is the user's function of one record.
type Call func(in, out records.Pointer) error

// slot holds one record from when it is read until its result is emitted. Each slot has a Context of
// its own, so that additions to accumulators can be merged in the order of the input.
type slot struct {
	step    *Context
	call    Call
	in, out records.Pointer
	isDone  bool
}

// window is a ring of slots. The task's goroutine fills and empties the slots in order, and workers
// make the calls in between.
type window struct {
	step  *Context
	yield records.Yield
	// ctx ends at the first failure, at a kill, and when no more results are wanted.
	ctx     context.Context
	cancel  func()
	newCall func(context.Context) (*Context, Call)
	limit   int
	size    int
	// inBatches has the window emptied only when it is full, and then entirely. What a task reads and
	// emits before a failure is then the same in every run, which a simulation needs to replay.
	inBatches bool
	workers   sync.WaitGroup

	// mu guards the fields below, and each slot's isDone. The task's goroutine, which alone writes
	// slots, emitted and read, may read those without the lock.
	mu                sync.Mutex
	hasWork, hasEnded sync.Cond
	slots             []*slot
	// These count records, and emitted <= started <= read.
	emitted, started, read int
	// released counts the records whose batch has begun.
	released int
	// running counts the workers, and calling those that are in a call.
	running, calling int
	// At most one of err and panicked is set, by the first call that fails.
	err      error
	panicked *task.Failure
}

// MapConcurrently computes a partition of rdd.MapConcurrent. NewCall binds the user's function to a
// new Context of the step.
func MapConcurrently(c *Context, limit int, out records.Consumer, newCall func(context.Context) (*Context, Call)) error {
	w := &window{step: c, yield: c.Dataset.Type.Untyped(out), newCall: newCall, limit: limit, size: readAhead * limit}
	if c.Dataset.Graph.Settings.Master.Kind == settings.Sim {
		w.size, w.inBatches = limit, true
	}
	w.hasWork.L, w.hasEnded.L = &w.mu, &w.mu
	w.ctx, w.cancel = context.WithCancel(c.Task.Context)
	w.run()
	switch {
	case c.Stopped: // the calls that failed were for records that nobody wants
		return nil
	case w.panicked != nil:
		c.Task.Abort(w.panicked)
	}
	return w.err
}

// run leaves no call in flight, even if a failure of another step unwinds the task.
func (w *window) run() {
	defer w.stop()
	more := true
	w.step.Dataset.Parents[0].Read(w.step.Task, w.step.Partition, records.ByAddress(func(record records.Pointer) bool {
		more = more && w.add(record)
		return more
	}))
	if more {
		w.emitAll()
	}
}

func (w *window) stop() {
	w.mu.Lock()
	w.cancel()
	w.hasWork.Broadcast()
	w.mu.Unlock()
	w.workers.Wait()
}

// add queues a call, and emits what it can. It returns with a slot free, or else false.
func (w *window) add(record records.Pointer) bool {
	w.step.Task.Poll()
	w.enqueue(record)
	if w.inBatches {
		return w.read-w.emitted < w.size || w.emitAll()
	}
	for w.read-w.emitted == w.size || w.isOldestDone() {
		if !w.emitOldest() {
			return false
		}
	}
	return w.ctx.Err() == nil
}

func (w *window) enqueue(record records.Pointer) {
	d := w.step.Dataset
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.read == len(w.slots) && w.read < w.size {
		s := &slot{in: d.Parents[0].Type.New(), out: d.Type.New()}
		s.step, s.call = w.newCall(w.ctx)
		w.slots = append(w.slots, s)
	}
	s := w.slots[w.read%w.size]
	d.Parents[0].Type.Assign(s.in, record)
	s.isDone = false
	w.read++
	if w.inBatches {
		return
	}
	w.startWorkers()
	w.hasWork.Signal()
}

// startWorkers sees that each queued call has a free worker, up to the limit.
func (w *window) startWorkers() {
	for ; w.running < min(w.limit, w.calling+w.read-w.started); w.running++ {
		w.workers.Add(1)
		w.step.Task.Go(w.work, w.onWorkerEnded)
	}
}

func (w *window) work() {
	for s := w.next(); s != nil; s = w.next() {
		w.finish(s, s.call(s.in, s.out))
	}
}

// next waits for a call to make, and returns nil if there will be none.
func (w *window) next() *slot {
	w.mu.Lock()
	defer w.mu.Unlock()
	for !w.mayStart() {
		if w.ctx.Err() != nil {
			return nil
		}
		w.hasWork.Wait()
	}
	w.started++
	w.calling++
	return w.slots[(w.started-1)%w.size]
}

func (w *window) mayStart() bool {
	if w.inBatches { // every call of a batch starts, however soon another fails
		return w.started < w.released
	}
	return w.started < w.read && w.ctx.Err() == nil
}

func (w *window) finish(s *slot, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calling--
	if s.isDone = err == nil; err != nil && w.ctx.Err() == nil {
		w.err = err
		w.cancel()
	}
	w.hasEnded.Signal()
}

func (w *window) onWorkerEnded(panicked *task.Failure) {
	defer w.workers.Done()
	w.mu.Lock()
	defer w.mu.Unlock()
	if panicked != nil && w.ctx.Err() == nil {
		w.panicked = panicked
		w.cancel()
	}
	w.hasEnded.Signal()
}

func (w *window) isOldestDone() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.emitted < w.read && w.slots[w.emitted%w.size].isDone
}

// await reports whether the call for a record has succeeded, with no other call failing meanwhile.
func (w *window) await(record int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for !w.slots[record%w.size].isDone && w.ctx.Err() == nil {
		w.hasEnded.Wait()
	}
	return w.ctx.Err() == nil
}

func (w *window) emitOldest() bool {
	if !w.await(w.emitted) {
		return false
	}
	s := w.slots[w.emitted%w.size]
	w.emitted++
	s.step.Updates.MoveTo(&w.step.Updates)
	return w.step.BeginEmit() && w.step.EndEmit(w.yield(s.out))
}

func (w *window) emitAll() bool {
	if w.inBatches && !w.runBatch() {
		return false
	}
	for w.emitted < w.read {
		if !w.emitOldest() {
			return false
		}
	}
	return true
}

// runBatch makes all the queued calls at once, and reports whether all have succeeded.
func (w *window) runBatch() bool {
	w.mu.Lock()
	w.released = w.read
	w.startWorkers()
	w.hasWork.Broadcast()
	w.mu.Unlock()
	for record := w.emitted; record < w.read; record++ {
		if !w.await(record) {
			return false
		}
	}
	return true
}
