package backend

import (
	"github.com/vonk/vonk/dagscheduler"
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
	// ManagerUnreachable says that no new executor can be had for now. The
	// application goes on for as long as it has one.
	ManagerUnreachable struct {
		Err error `json:"-"`
	}
	// RemoveExecutor is the manager's account of why an executor is gone.
	RemoveExecutor struct {
		Executor task.ExecutorID
		Reason   string `json:"-"`
		// AppsFault makes the tasks that ran there count as failed.
		AppsFault bool
	}
	// DecommissionExecutor says that the executor's worker is draining. The driver
	// gives it no more tasks, and stops it once no running job needs it.
	DecommissionExecutor struct{ Executor task.ExecutorID }
	// ApplicationDead says that the manager has refused or removed the application.
	ApplicationDead struct {
		Err error `json:"-"`
	}
)

// ReplaceExecutor is from the DriverEndpoint to that actor, about an executor
// that it has given up and that may still be alive.
type ReplaceExecutor struct{ Executor task.ExecutorID }

type (
	// localityWaitPassed is the DriverEndpoint's timer for tasks that hold out for
	// the executor that has their input.
	localityWaitPassed struct{}
	// accountOverdue is the DriverEndpoint's timer for a RemoveExecutor.
	accountOverdue struct {
		executor task.ExecutorID
		reason   string
	}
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
		Cores    int             `json:"cores"`
	}
	// ExecutorRemoved says that an executor was lost.
	ExecutorRemoved struct {
		Executor task.ExecutorID `json:"executor"`
		Reason   string          `json:"reason"`
	}
	// TaskStart goes with each LaunchTask.
	TaskStart struct{ dagscheduler.TaskInfo }
)
