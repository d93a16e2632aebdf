package backend

import (
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
)

// ReviveOffers is from the DriverEndpoint to itself, when there may be a task
// for a free core.
type ReviveOffers struct{}

// From the actor that speaks for a cluster manager to the DriverEndpoint.
type (
	// ManagerAttached says that the manager can be reached, through the sender.
	ManagerAttached struct{}
	// ManagerUnreachable says that no new executor can be had for now. The application goes on for as
	// long as it has an executor.
	ManagerUnreachable struct {
		Err error `json:"-"`
	}
	// RemoveExecutor says that an executor is gone, and why.
	RemoveExecutor struct {
		Executor task.ExecutorID
		Reason   string `json:"-"`
		// AppsFault makes the tasks that ran there count as failed.
		AppsFault bool
		// Excluded says that the executor is replaced because a task is excluded from every executor.
		Excluded bool `json:"-"`
	}
	// DecommissionExecutor says that the executor's worker is draining. The driver gives the executor
	// no more tasks, and stops it once no running job needs it.
	DecommissionExecutor struct{ Executor task.ExecutorID }
	// ApplicationDead says that the manager has refused or removed the application.
	ApplicationDead struct {
		Err error `json:"-"`
	}
)

// From the DriverEndpoint to the actor that speaks for a cluster manager.
type (
	// ReplaceExecutor asks the manager to end and replace an executor that the driver has given up on,
	// and that may still be alive.
	ReplaceExecutor struct{ Executor task.ExecutorID }
	// RequestExecutors says how many executors the driver wants in all. The manager may cancel
	// executors that have yet to start, but ends none that is in Live.
	RequestExecutors struct {
		Total int
		Live  []task.ExecutorID
	}
	// KillExecutors gives back idle executors, after the total has been lowered.
	KillExecutors struct{ Executors []task.ExecutorID }
)

type (
	// checkSpeculation is the DriverEndpoint's timer for finding slow tasks.
	checkSpeculation struct{}
	// checkBacklog and checkIdle are the DriverEndpoint's timers for dynamic allocation.
	checkBacklog struct{}
	checkIdle    struct{}
	// abandonExecutor is from the DriverEndpoint to itself. It removes an executor without waiting any
	// longer for the manager's RemoveExecutor.
	abandonExecutor RemoveExecutor
	// resultFetched is from blocking work, with a result that was too large for
	// its StatusUpdate.
	resultFetched struct {
		from   task.ExecutorID
		status executor.StatusUpdate
		err    error
	}
)

// The events that the DriverEndpoint publishes.
type (
	// ExecutorAdded follows an accepted registration.
	ExecutorAdded struct {
		Executor task.ExecutorID `json:"executor"`
		Host     string          `json:"host"`
		Rack     string          `json:"rack,omitempty"`
		Cores    int             `json:"cores"`
		// Slots is how many tasks the executor can run at once.
		Slots     int            `json:"slots"`
		Resources task.Resources `json:"resources,omitempty"`
		// ShuffleService says that the executor's worker serves its map output.
		ShuffleService bool `json:"shuffleService,omitempty"`
		// App is the application's id on the executor's worker, and Log is the URL of the executor's log on
		// that worker's pages.
		App string `json:"app,omitempty"`
		Log string `json:"log,omitempty"`
		// Address is where the pages get the executor's goroutines, and Keeper where they get its log,
		// while the driver runs.
		Address string          `json:"-"`
		Keeper  executor.Keeper `json:"-"`
	}
	// ExecutorRemoved says that an executor was lost, has drained or was released.
	ExecutorRemoved struct {
		Executor task.ExecutorID `json:"executor"`
		Reason   string          `json:"reason"`
		// Released says that the executor was idle and was given back, which is not a failure.
		Released bool `json:"released,omitempty"`
		// Excluded is as in RemoveExecutor. It is not in the event log.
		Excluded bool `json:"-"`
	}
	// ExecutorsRequested says that dynamic allocation has changed the total that it asks for.
	ExecutorsRequested struct {
		Total int `json:"total"`
	}
	// ExecutorDecommissioned says that an executor gets no more tasks, because its
	// worker is draining.
	ExecutorDecommissioned struct {
		Executor task.ExecutorID `json:"executor"`
	}
	// ShuffleServiceDecommissioned says that a worker which serves map output is draining.
	ShuffleServiceDecommissioned struct {
		Host string `json:"host"`
	}
	// ShuffleServiceRemoved says that the map output which a worker served is gone, because the
	// worker was lost or has drained.
	ShuffleServiceRemoved struct {
		Host   string `json:"host"`
		Reason string `json:"reason"`
	}
	// ExecutorExcluded says that an executor or its worker is excluded because tasks have failed
	// there.
	ExecutorExcluded struct{ taskscheduler.Excluded }
	// TaskStart goes with each LaunchTask.
	TaskStart struct{ taskscheduler.Launched }
)
