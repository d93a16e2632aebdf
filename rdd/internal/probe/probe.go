// Package probe is how packages explore and rddtest see inside a Context.
package probe

import (
	"context"
	"io"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/resources"
	"github.com/vonk/vonk/rdd/internal/settings"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Probe is given to one Context, as an option. Any field may be left out.
type Probe struct {
	// Listen sees every event from the first, and Trace every message of a simulation.
	Listen func(actors.Event)
	Trace  func(sim.Delivery)

	// Halfway gets, as each task of a simulation ends, the number of records after which a fault
	// would have cut the task off halfway.
	Halfway func(t task.Description, records int64)

	// Accessed sees each access to storage in a simulation, and may be called concurrently.
	Accessed func(onDriver bool, access, of string)

	// Log gets the driver's log as JSON, in place of standard error.
	Log io.Writer
	// Report gets the recovery report, in place of standard error.
	Report io.Writer
	// Baselines[i] is how long the jobs take with only the first i rules of the fault plan.
	Baselines []time.Duration

	// Labels has profiler labels for the goroutines of tasks in this process.
	Labels context.Context

	// Session, if set, stands in for what the environment says of the driver's attempt.
	Session *store.Session
	// WatchSave is called as a Save begins, and its result when the Save has ended.
	WatchSave func(folder store.Path) (ended func(error))

	// These are set by NewContext.
	Driver    *backend.Driver
	Settings  *settings.Settings
	Resources *resources.Set
	// EndFaults lets no more rules fire, and ends the part of the run that the recovery report covers.
	EndFaults func()
}
