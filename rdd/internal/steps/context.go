// Package steps has the transformations that need no record type, and the untyped halves of
// those that do. Each function adds datasets to a lineage, and says how they are laid out and computed.
package steps

import (
	"fmt"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/accumulators"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
)

// Context is one step's work on one partition. It is the inside of an rdd.TaskContext.
type Context struct {
	Task      *executor.Task
	Dataset   *lineage.Dataset
	Partition int
	Flow
	Updates accumulators.Pending
}

// BeginEmit is TryEmit for a user's function that may have no input that would notice a kill.
func (c *Context) BeginEmit() bool {
	c.Task.Poll()
	return c.TryEmit()
}

// EmitAll gives a consumer some records of the step's type.
func (c *Context) EmitAll(all *records.Slice, out records.Consumer) {
	yield := c.Dataset.Type.Untyped(out)
	all.Each(func(record records.Pointer) bool { return c.BeginEmit() && c.EndEmit(yield(record)) })
}

// CheckNotRecovered fails the task if the user's code has recovered from a failure or a panic
// of the consumer.
func (c *Context) CheckNotRecovered() {
	c.Task.CheckFailed()
	c.CheckReturned(c.Task, c.Dataset)
}

// Finish takes what the user's function returned for the partition.
func (c *Context) Finish(err error) {
	c.Task.CheckFailed()
	if c.Task.CheckKilled(); err != nil {
		c.Task.Check(fmt.Errorf("%s: %w", c.Dataset.Name(), err))
	}
	c.CheckNotRecovered()
	c.ReportUpdates()
}

// ReportUpdates gives the task what the step has added to accumulators.
func (c *Context) ReportUpdates() {
	if c.Dataset.Graph.UsesAccumulators.Load() {
		c.Updates.Report(c.Task, task.Update{RDD: c.Dataset.ID, Partition: c.Partition, Complete: !c.Stopped})
	}
}
