package rdd

import (
	"context"

	"github.com/vonk/vonk/rdd/internal/settings"
	"github.com/vonk/vonk/rdd/internal/throttle"
)

// Throttle waits for the task's turn under a rate limit. Call it before each
// request to a service. All tasks, jobs and executors of the application share the
// limit of one name, so together they get perSecond turns a second. A single second
// may have 7% more. In a simulation, the wait is in virtual time.
//
// Throttle is safe for concurrent use, and returns an error if tc ends first.
func (tc *TaskContext) Throttle(name string, perSecond float64) error {
	var ctx context.Context = tc
	if tc.step.Dataset.Graph.Settings.Master.Kind == settings.Sim {
		ctx = tc.step.Task // virtual time must not depend on how soon a concurrent call fails
	}
	return throttle.Wait(ctx, tc.step.Task, name, perSecond)
}
