package lineage

import (
	"context"
	"sync"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/records"
)

// Counter counts the records that a task has handled, for the faults that strike inside a task.
//
// A record counts when the steps after it are done with it, and only at the step that brought it into
// the task's chain: the input, or a step such as a sort that had held the record back.
type Counter struct {
	// Inject, if set, is called once After records have been handled.
	After  int64
	Inject func()

	mu    sync.Mutex
	count int64
	// passing says that a record is on its way through the steps.
	passing bool
	// A run is the consecutive records that one dataset brought in. lastLong is the last run of several records.
	current, lastLong run
}

type run struct {
	dataset  task.RDDID
	from, to int64
}

type counterKey struct{}

// Attach makes a task count its records. Other tasks pay nothing for a record.
func (c *Counter) Attach(t *executor.Task) { t.Context = context.WithValue(t.Context, counterKey{}, c) }

// Halfway returns the count at which the task's last steps had got half of their records. It is zero if
// the task had no record.
func (c *Counter) Halfway() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lastLong == (run{}) {
		return min(c.count, 1)
	}
	return (c.lastLong.from + c.lastLong.to) / 2
}

// counted returns the consumer that a task must give a dataset's records to.
func (d *Dataset) counted(t *executor.Task, out records.Consumer) records.Consumer {
	c, counts := t.Value(counterKey{}).(*Counter)
	if !counts {
		return out
	}
	yield := d.Type.Untyped(out)
	return records.ByAddress(func(record records.Pointer) bool {
		if !c.begin() {
			return yield(record)
		}
		more := yield(record)
		if c.end(d.ID) == c.After {
			c.Inject()
		}
		return more
	})
}

// begin reports whether a record enters the chain, and is not merely passed on.
func (c *Counter) begin() (enters bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	enters, c.passing = !c.passing, true
	return enters
}

func (c *Counter) end(dataset task.RDDID) (count int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current.dataset != dataset {
		c.current = run{dataset: dataset, from: c.count}
	}
	c.count++
	if c.passing, c.current.to = false, c.count; c.current.to-c.current.from > 1 {
		c.lastLong = c.current
	}
	return c.count
}
