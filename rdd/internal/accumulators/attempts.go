package accumulators

import (
	"sync/atomic"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

// everyAttempt is where a counter of every attempt keeps its only sum.
var everyAttempt = partitionID{rdd: -1}

// AddToAttempt adds to a counter of every attempt. The task reports the sum however it ends.
func AddToAttempt(t *executor.Task, id *int64, n int64) {
	sum, isRunning := t.Local(id, func() (any, func()) {
		sum := new(atomic.Int64)
		return sum, func() { t.Counts = append(t.Counts, task.Count{Counter: *id, N: sum.Load()}) }
	}).(*atomic.Int64)
	if isRunning {
		sum.Add(n)
	}
}

// Count implements dagscheduler.Accumulators.
func (t *Totals) Count(count task.Count) {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.byID[count.Counter]
	if a == nil {
		return
	}
	a.attempts += count.N
	encoded, _ := codec.Marshal(a.attempts) // an int64 always encodes
	a.noteReplaced(a.sums[everyAttempt].value, encoded)
	a.sums[everyAttempt] = partitionSum{encoded, true}
}
