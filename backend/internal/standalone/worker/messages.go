package worker

import (
	"time"

	"github.com/vonk/vonk/backend/internal/standalone"
)

// The events, and the messages between nodes, are in package standalone. These stay within the worker's process.

// Drain is from the code that runs a Worker. The worker takes no more executors, kills the executors
// that are left after Timeout, and stops when it has none. Until Timeout, it also stays to serve
// map output that a driver needs.
type Drain struct{ Timeout time.Duration }

// filesFetched ends the work that a KeepFiles has started.
type filesFetched struct {
	token string
	files *keptFiles
	err   error
}

// The Worker's timers.
type (
	// retryRegistration runs while the worker has no master.
	retryRegistration struct{}
	// drainOverdue runs while the worker drains.
	drainOverdue Drain
	// startOverdue runs for each executor that has yet to register with its driver.
	startOverdue struct{ key standalone.ExecutorKey }
)
