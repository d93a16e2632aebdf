package lineage

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	// minStored spares a series of tiny jobs a collection each.
	minStored = 1 << 20
	// heapPerStoredByte is how many bytes of heap a collection may scan for each byte that tasks
	// have stored since the last collection. Collecting thus costs less than storing did.
	heapPerStoredByte = 4
	// maxCleanupWait keeps a slow cleanup, which may be the user's, from holding up an action.
	maxCleanupWait = time.Second
)

// Reclaimer runs the garbage collector for the sake of the disks. Files go when the collector
// finds their dataset unreachable, but a driver allocates so little that it seldom collects by itself.
type Reclaimer struct {
	// stored is the bytes that tasks have written since the last collection, and scanned is the
	// size of the heap with pointers that the collection left.
	stored, scanned atomic.Int64
	isCollecting    atomic.Bool
	// wasFull says that a task has found its disk full since the last action began.
	wasFull atomic.Bool
}

// TaskStored implements dagscheduler.Disks. A full disk starts a collection at once, so that
// a retry of the task may find room.
func (r *Reclaimer) TaskStored(bytes int64, diskFull bool) {
	if r.stored.Add(bytes); !diskFull {
		return
	}
	if r.wasFull.Store(true); r.isCollecting.CompareAndSwap(false, true) {
		go r.collect()
	}
}

// BeforeAction collects if tasks have stored enough to make that worthwhile. It also collects after a full
// disk, because the action that filled the disk kept its own shuffles reachable until it failed.
func (r *Reclaimer) BeforeAction() {
	if r.wasFull.Swap(false) {
		runtime.GC()
		awaitCleanups()
		return
	}
	stored := r.stored.Load()
	if stored >= minStored && stored*heapPerStoredByte >= min(r.scanned.Load(), scannableHeap()) && r.isCollecting.CompareAndSwap(false, true) {
		r.collect()
	}
}

func (r *Reclaimer) collect() {
	defer r.isCollecting.Store(false)
	r.stored.Store(0)
	runtime.GC()
	r.scanned.Store(scannableHeap())
}

// awaitCleanups lets the orders to remove files get ahead of the next job's tasks.
func awaitCleanups() {
	queued, deadline := readMetric("/gc/cleanups/queued:cleanups"), time.Now().Add(maxCleanupWait)
	for readMetric("/gc/cleanups/executed:cleanups") < queued && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
}

func scannableHeap() int64 { return readMetric("/gc/scan/heap:bytes") }

func readMetric(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
