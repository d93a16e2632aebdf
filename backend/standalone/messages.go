package standalone

import (
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// MasterName is the name of the master's endpoint.
const MasterName = "master"

// ExecutorKey names an executor within a cluster.
type ExecutorKey struct {
	App      string
	Executor task.ExecutorID
}

// From a Worker to the Master.
type (
	// RegisterWorker is the first message on each link, and says everything.
	RegisterWorker struct {
		Worker    WorkerDescription
		Executors []ExecutorKey
	}
	// ExecutorStateChanged says that an executor has registered with its driver
	// or, with Exit, that its process has ended.
	ExecutorStateChanged struct {
		ExecutorKey
		Exit *executor.Exit `json:",omitempty"`
	}
)

// From the Master to a Worker.
type (
	// RegisteredWorker accepts a worker.
	RegisteredWorker struct{}
	// RegisterWorkerFailed refuses one, for good.
	RegisterWorkerFailed struct{ Reason string }
	// LaunchExecutor has the worker start an executor.
	LaunchExecutor struct {
		ExecutorKey
		Cores       int
		Application ApplicationDescription `json:"-"`
	}
	// KillExecutor has the worker end one.
	KillExecutor struct{ ExecutorKey }
)

// From a ClientEndpoint to the Master.
type (
	// RegisterApplication is the first message on each link.
	RegisterApplication struct {
		Application ApplicationDescription `json:"-"`
		// Previous is the id that the application had on an earlier link.
		Previous string
		// NextExecutor is the lowest executor id that the driver has not seen.
		NextExecutor task.ExecutorID
	}
	// KillExecutors asks for executors to be ended and replaced.
	KillExecutors struct{ Executors []task.ExecutorID }
	// UnregisterApplication says that the application has ended in good order.
	UnregisterApplication struct{}
)

// From the Master to a ClientEndpoint.
type (
	// RegisteredApplication accepts an application.
	RegisteredApplication struct{ App string }
	// ExecutorAdded goes with each LaunchExecutor.
	ExecutorAdded struct {
		Executor task.ExecutorID
		Worker   string
		Cores    int
	}
	// ExecutorUpdated says that an executor has ended, and why.
	ExecutorUpdated struct {
		Executor  task.ExecutorID
		Reason    string `json:"-"`
		AppsFault bool
		// NeverRan says that it did not get as far as registering with the driver.
		NeverRan bool
	}
	// ApplicationWaiting says why the application has no executor.
	ApplicationWaiting struct{ Reason string }
	// ApplicationRemoved is the last message to an application that did not ask for it.
	ApplicationRemoved struct {
		Reason string `json:"-"`
	}
)

// Between the vonk command and the Master.
type (
	// RequestMasterState is answered with MasterState.
	RequestMasterState struct{}
	// KillApplication is answered with KillApplicationResponse.
	KillApplication struct{ App string }
	// KillApplicationResponse has an Error if no such application is running.
	KillApplicationResponse struct{ Error string }
)

// From a Launcher to its Worker.
type (
	// ProcessStarted says that the executor's files are in place and its process runs.
	ProcessStarted struct{ ExecutorKey }
	// ProcessExited ends every launch, whether or not a process was started.
	ProcessExited struct {
		ExecutorKey
		Exit executor.Exit
	}
)

// outcome is from a ClientEndpoint to whoever started it, when its first
// registration has succeeded or been given up.
type outcome struct{ err error }

// Timers.
type (
	// retryRegistration is a Worker's or ClientEndpoint's, while it has no master.
	retryRegistration struct{}
	// reviewApplications is the Master's, while an application lacks executors.
	reviewApplications struct{}
	// startOverdue is a Worker's, for an executor that has yet to register.
	startOverdue struct{ key ExecutorKey }
)

// The events that a Worker publishes.
type (
	// WorkerConnected says that it has gained or lost its master.
	WorkerConnected struct{ Connected bool }
	// WorkerFailed says that it has given up, and stops.
	WorkerFailed struct{ Err error }
)

func init() {
	rpcenv.Register[RegisterWorker]()
	rpcenv.Register[ExecutorStateChanged]()
	rpcenv.Register[RegisteredWorker]()
	rpcenv.Register[RegisterWorkerFailed]()
	rpcenv.Register[LaunchExecutor]()
	rpcenv.Register[KillExecutor]()
	rpcenv.Register[RegisterApplication]()
	rpcenv.Register[KillExecutors]()
	rpcenv.Register[UnregisterApplication]()
	rpcenv.Register[RegisteredApplication]()
	rpcenv.Register[ExecutorAdded]()
	rpcenv.Register[ExecutorUpdated]()
	rpcenv.Register[ApplicationWaiting]()
	rpcenv.Register[ApplicationRemoved]()
	rpcenv.Register[RequestMasterState]()
	rpcenv.Register[MasterState]()
	rpcenv.Register[KillApplication]()
	rpcenv.Register[KillApplicationResponse]()
}
