package backend

import "github.com/vonk/vonk/backend/internal/taskscheduler"

// The policies of the TaskScheduler, as an [EndpointConfig] holds them.
type (
	// Pool is a share of the executors under fair scheduling.
	Pool = taskscheduler.Pool
	// Speculation says when a slow task gets a second copy.
	Speculation = taskscheduler.Speculation
	// Exclusion says when task failures exclude an executor or its worker.
	Exclusion = taskscheduler.Exclusion
	// LocalityWait says how long a task waits for a place near its data.
	LocalityWait = taskscheduler.LocalityWait
)
