package standalone

import (
	"cmp"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// The names of the master's endpoint, and of the ClientEndpoint in each driver.
const (
	MasterName = "master"
	ClientName = "client"
)

// ExecutorKey names an executor within a cluster.
type ExecutorKey struct {
	App      string
	Executor task.ExecutorID
}

// Compare orders keys by application, and then by executor.
func (k ExecutorKey) Compare(other ExecutorKey) int {
	return cmp.Or(cmp.Compare(k.App, other.App), cmp.Compare(k.Executor, other.Executor))
}

// From a Worker to the Master.
type (
	// RegisterWorker is the first message on each link, and says everything.
	RegisterWorker struct {
		Worker    WorkerDescription
		Executors []ExecutorDescription
		Draining  bool
	}
	// WorkerDraining asks for no more executors. The Worker also publishes it.
	WorkerDraining struct{}
	// ExecutorStateChanged says that an executor has registered with its driver
	// or, with Exit, that its process has ended.
	ExecutorStateChanged struct {
		ExecutorKey
		Exit *executor.Exit `json:",omitempty"`
	}
)

// From the Master to a Worker or a ClientEndpoint.
type (
	// MasterInStandby is all that a master says until it leads, to the vonk command too.
	MasterInStandby struct{}
	// MasterChanged calls on everyone in the stored state to register again.
	MasterChanged struct{ Term Term }
)

// From the Master to a Worker.
type (
	// RegisteredWorker accepts a worker.
	RegisteredWorker struct {
		Term Term
		// UI is the URL of the master's pages, if it has any.
		UI string `json:"-"`
	}
	// RegisterWorkerFailed refuses one, for good.
	RegisterWorkerFailed struct{ Reason string }
	// LaunchExecutor has the worker start an executor.
	LaunchExecutor struct {
		ExecutorKey
		Cores       int
		Resources   task.Resources         `json:",omitempty"`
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
		// Token tells the application from every other, even before it has an id.
		Token string `json:"-"`
		// Previous is the id that it had on an earlier link, and Term the latest it knows.
		Previous string
		Term     Term
		Belief   Belief
	}
	// RequestExecutors sets the application's ExecutorLimit. Lowering it ends no executor.
	// Live lists those that the driver is using, which a master may not know to have started.
	RequestExecutors struct {
		Total int
		Live  []task.ExecutorID
	}
	// KillExecutors asks for executors to be ended, and replaced if the limit allows.
	KillExecutors struct{ Executors []task.ExecutorID }
	// UnregisterApplication says that the application has ended in good order.
	UnregisterApplication struct{}
)

// From the Master to a ClientEndpoint.
type (
	// RegisteredApplication accepts an application.
	RegisteredApplication struct {
		Term Term
		App  string
	}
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
		Term   Term
		Reason string `json:"-"`
	}
)

// From a draining Worker to a ClientEndpoint.
type (
	// ExecutorDraining says that the executor should be given up soon. The Master
	// sends it too.
	ExecutorDraining struct{ ExecutorKey }
	// ExecutorDrained says that it has ended, through no fault of the application.
	ExecutorDrained struct {
		ExecutorKey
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

// From the pages of a master or a worker to its actor, within their process.
type (
	// RequestExecutorStates is answered by a Master with ExecutorStates.
	RequestExecutorStates struct{ App string }
	// ExecutorStates lists an application's living executors, and the latest to end.
	ExecutorStates []ExecutorState
	// RequestWorkerStatus is answered by a Worker with WorkerStatus.
	RequestWorkerStatus struct{}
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

// The events that a Master publishes.
type (
	// MasterLeading says that it takes registrations from now on.
	MasterLeading struct{}
	// MasterFailed says that it may not go on, and stops.
	MasterFailed struct{ Err error }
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
	rpcenv.Register[WorkerDraining]()
	rpcenv.Register[MasterInStandby]()
	rpcenv.Register[MasterChanged]()
	rpcenv.Register[RegisteredWorker]()
	rpcenv.Register[RegisterWorkerFailed]()
	rpcenv.Register[LaunchExecutor]()
	rpcenv.Register[KillExecutor]()
	rpcenv.Register[RegisterApplication]()
	rpcenv.Register[RequestExecutors]()
	rpcenv.Register[KillExecutors]()
	rpcenv.Register[UnregisterApplication]()
	rpcenv.Register[RegisteredApplication]()
	rpcenv.Register[ExecutorAdded]()
	rpcenv.Register[ExecutorUpdated]()
	rpcenv.Register[ApplicationWaiting]()
	rpcenv.Register[ApplicationRemoved]()
	rpcenv.Register[ExecutorDraining]()
	rpcenv.Register[ExecutorDrained]()
	rpcenv.Register[RequestMasterState]()
	rpcenv.Register[MasterState]()
	rpcenv.Register[KillApplication]()
	rpcenv.Register[KillApplicationResponse]()
}
