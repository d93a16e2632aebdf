package standalone

import (
	"cmp"
	"fmt"
	"net/url"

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

// LogURL returns where the executor's log is on a worker's pages, or nothing if the worker has no pages.
func (k ExecutorKey) LogURL(workerUI string) string {
	if workerUI == "" {
		return ""
	}
	return fmt.Sprintf("%s/logs/%s/%d/log", workerUI, url.PathEscape(k.App), k.Executor)
}

// From a Worker to the Master.
type (
	// RegisterWorker is the first message on each link. It carries the worker's whole state, so the
	// master needs nothing from an earlier link.
	RegisterWorker struct {
		Worker    WorkerDescription
		Executors []ExecutorDescription
		Draining  bool
		Drivers   []DriverReport `json:"-"`
		// Kept lists the tokens of the submissions whose files the worker has.
		Kept []string `json:"-"`
	}
	// WorkerDraining asks the master to launch no more executors on the worker. The Worker also
	// publishes it as an event.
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
	// MasterInStandby is a master's answer to every request until it leads. The vonk command gets this
	// answer too.
	MasterInStandby struct{}
	// MasterChanged asks each worker and driver in the stored state to register with the new master.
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
	// RegisterWorkerFailed refuses a worker, because another is registered at its address. The worker
	// tries again.
	RegisterWorkerFailed struct{ Reason string }
	// LaunchExecutor has the worker start an executor.
	LaunchExecutor struct {
		ExecutorKey
		Cores       int
		Resources   task.Resources         `json:",omitempty"`
		Application ApplicationDescription `json:"-"`
	}
	// KillExecutor has the worker end an executor.
	KillExecutor struct{ ExecutorKey }
)

// From a ClientEndpoint to the Master.
type (
	// RegisterApplication is the first message on each link.
	RegisterApplication struct {
		Application ApplicationDescription `json:"-"`
		// Token identifies the application, even before it has an id.
		Token string `json:"-"`
		// Previous is the id that the application had on an earlier link, and Term is the latest term
		// that the client knows.
		Previous string
		Term     Term
		// Belief is what the client knows of its executors. The field's name is on the wire and in fault plans.
		Belief KnownExecutors
	}
	// RequestExecutors sets the application's ExecutorLimit. Lowering the limit ends no executor. Live
	// lists the executors that the driver is using, because a master may not know that they have
	// started.
	RequestExecutors struct {
		Total int
		Live  []task.ExecutorID
	}
	// KillExecutors asks for executors to be ended, and replaced if the limit allows.
	KillExecutors struct{ Executors []task.ExecutorID }
	// UnregisterApplication says that the driver has stopped the application. Outcome is Succeeded, or
	// Failed with a Reason. A driver of the first release sends neither.
	UnregisterApplication struct {
		Outcome string `json:",omitempty"`
		Reason  string `json:"-"`
	}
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
		// NeverRan says that the executor never registered with the driver.
		NeverRan bool
	}
	// ApplicationWaiting says why the application has no executor.
	ApplicationWaiting struct{ Reason string }
	// ApplicationRemoved says that the master has refused, failed or killed the application. No
	// message follows it.
	ApplicationRemoved struct {
		Term   Term
		Reason string `json:"-"`
	}
)

// From a draining Worker to a ClientEndpoint.
type (
	// ExecutorDraining says that the driver should give the executor up soon. The Master also sends
	// this message.
	ExecutorDraining struct{ ExecutorKey }
	// ExecutorDrained says that the executor has ended, through no fault of the application.
	ExecutorDrained struct {
		ExecutorKey
		Reason string `json:"-"`
	}
)

// Between a DriverEndpoint and a Worker that serves map output, on one link for each store. When
// the link ends, the driver writes the store off, and the worker removes it.
type (
	// KeepShuffleFiles is the driver's first message. The worker keeps the store, also without an
	// executor, for as long as the link lasts.
	KeepShuffleFiles struct {
		Store string `json:"-"`
	}
	// RemoveShuffleFiles is from the driver, when a shuffle has been released.
	RemoveShuffleFiles struct{ Shuffle task.ShuffleID }
	// ShuffleServiceDraining is from the worker. It asks the driver to end the link once no running
	// job needs the store.
	ShuffleServiceDraining struct{}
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

// Between the vonk command and the Master, for an application whose driver the cluster launches.
type (
	// RequestSubmitDriver follows the upload of the files. The command repeats it until the answer has an
	// Error or is Safe.
	RequestSubmitDriver struct {
		Driver DriverDescription `json:"-"`
	}
	// SubmitDriverResponse has the application's id, unless the master is recovering or refuses it. Safe
	// says that the workers have had their copies of the files, so the submitter may go.
	SubmitDriverResponse struct {
		App, Error string
		Safe       bool
	}
)

// From the Master to a Worker of Version 2, about submitted applications. Sources lists the workers that
// have the files, which the master may have too.
type (
	// KeepFiles has the worker fetch an application's files, and keep them until ReleaseFiles.
	KeepFiles struct {
		Driver  DriverDescription `json:"-"`
		Sources []string          `json:"-"`
	}
	// ReleaseFiles follows the application's end.
	ReleaseFiles struct {
		Token string `json:"-"`
	}
	// LaunchDriver has the worker start a driver.
	LaunchDriver struct {
		DriverKey
		Driver  DriverDescription `json:"-"`
		Sources []string          `json:"-"`
	}
	// KillDriver has the worker end a driver. AtOnce is for an attempt that the master has given up, which
	// must not go on beside its successor.
	KillDriver struct {
		DriverKey
		AtOnce bool
	}
	// ForgetDriver says that the master has stored the driver's end. Until then, the worker reports the end
	// to each new master.
	ForgetDriver struct{ DriverKey }
)

// From a Worker to the Master, about submitted applications.
type (
	// FilesKept answers KeepFiles.
	FilesKept struct {
		Token string `json:"-"`
		Error string `json:"-"`
	}
	// DriverStateChanged says that a driver's process has ended.
	DriverStateChanged struct {
		DriverKey
		Exit DriverExit
	}
)

// From the pages of a master or a worker to its actor, within their process.
type (
	// RequestExecutorStates is answered by a Master with ExecutorStates.
	RequestExecutorStates struct{ App string }
	// ExecutorStates lists an application's live executors, and those that ended most recently.
	ExecutorStates []ExecutorState
	// RequestDriverStates is answered by a Master with DriverStates.
	RequestDriverStates struct{}
	// DriverStates lists the attempts of the submitted applications that have not ended.
	DriverStates []DriverState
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
	// DriverExited ends every launch of a driver, whether or not a process was started.
	DriverExited DriverStateChanged
)

// The events that a Master publishes.
type (
	// MasterLeading says that the master takes registrations from now on.
	MasterLeading struct{}
	// MasterFailed says that the master has lost its leadership or its store, and stops.
	MasterFailed struct{ Err error }
)

// The events that a Worker publishes.
type (
	// WorkerConnected says that the worker has gained or lost its master.
	WorkerConnected struct{ Connected bool }
	// WorkerFailed says that the worker has given up on finding a master, and stops.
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
	rpcenv.Register[KeepShuffleFiles]()
	rpcenv.Register[RemoveShuffleFiles]()
	rpcenv.Register[ShuffleServiceDraining]()
	rpcenv.Register[RequestMasterState]()
	rpcenv.Register[MasterState]()
	rpcenv.Register[KillApplication]()
	rpcenv.Register[KillApplicationResponse]()
	rpcenv.Register[RequestSubmitDriver]()
	rpcenv.Register[SubmitDriverResponse]()
	rpcenv.Register[KeepFiles]()
	rpcenv.Register[ReleaseFiles]()
	rpcenv.Register[LaunchDriver]()
	rpcenv.Register[KillDriver]()
	rpcenv.Register[ForgetDriver]()
	rpcenv.Register[FilesKept]()
	rpcenv.Register[DriverStateChanged]()
}
