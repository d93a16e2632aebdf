package executor

import (
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// The names of the endpoints that a Backend connects to.
const (
	DriverEndpointName = "driver"
	WorkerEndpointName = "worker"
)

// RegisterExecutor is from a Backend to the DriverEndpoint, when it starts.
type RegisterExecutor struct {
	task.Location
	// Host is the worker that the executor runs on.
	Host      string
	Rack      string `json:",omitempty"`
	Cores     int
	Resources task.Resources `json:",omitempty"`
	Keeper    Keeper         `json:"-"`
	// ShuffleStore and Log repeat those of the Identity.
	ShuffleStore string `json:"-" msgpack:",omitempty"`
	Log          string `json:"-" msgpack:",omitempty"`
}

// Keeper says which worker keeps an executor's log: the worker's address, and the
// application's id on that worker. It is zero if there is no worker.
type Keeper struct{ Worker, App string }

// RegisteredExecutor is from the DriverEndpoint to a Backend, to accept its registration.
type RegisteredExecutor struct{}

// RegisterExecutorFailed is from the DriverEndpoint to a Backend, to refuse its registration.
type RegisterExecutorFailed struct{ Reason string }

// LaunchedExecutor is from a Backend to the DriverEndpoint, once it can run tasks.
type LaunchedExecutor struct{}

// ExecutorRunning is from a Backend to its Worker, once it can run tasks.
type ExecutorRunning struct { //nolint:revive // the name is read without its package, in traces
	App      string
	Executor task.ExecutorID
}

// LaunchTask is from the DriverEndpoint to a Backend with a free core.
type LaunchTask struct{ Task task.Description }

// KillTask is from the DriverEndpoint, when a task is no longer wanted.
type KillTask struct {
	Task   task.ID
	Reason string `json:"-"`
}

// StatusUpdate is from a Backend to the DriverEndpoint, once for each task, when
// it ends.
type StatusUpdate struct {
	Task      task.ID
	Set       task.StageAttempt
	Partition int
	// Failure is nil if the task succeeded.
	Failure *task.Failure `json:",omitempty" msgpack:",omitempty"`
	Result  task.Result
	Metrics task.Metrics `json:"-"`
	Effects task.Effects `json:"-"`
}

// ForgetTaskSet is from the DriverEndpoint to each Backend that was sent a set's
// plan, when the set has ended.
type ForgetTaskSet struct{ Set task.StageAttempt }

// RemoveBlocks is from the DriverEndpoint, when nothing needs the blocks any more.
type RemoveBlocks struct{ Groups []blocks.Group }

// MoveBlocks is from the DriverEndpoint, when the holder of some map output is draining.
type MoveBlocks struct {
	ID          int
	blocks.Move `json:"-"`
}

// BlocksMoved answers MoveBlocks. Unless Error is set, the first Blocks of them are now at Address too.
type BlocksMoved struct {
	ID, Blocks int
	Address    string `json:"-"`
	Error      string `json:"-"`
}

// Decommission is from the worker in a pod that is about to end, to its Backend, which passes it on
// to the DriverEndpoint.
type Decommission struct{}

// StopExecutor is from the DriverEndpoint, when the application ends or no longer wants the executor.
type StopExecutor struct{}

// taskFinished is from a TaskRunner to its Backend.
type taskFinished struct{ status StatusUpdate }

// moveFinished is from blocking work to its Backend.
type moveFinished struct{ outcome BlocksMoved }

// killOverdue is a Backend's timer for a task that keeps running after it was killed.
type killOverdue struct{ task task.ID }

func init() {
	rpcenv.Register[RegisterExecutor]()
	rpcenv.Register[RegisteredExecutor]()
	rpcenv.Register[RegisterExecutorFailed]()
	rpcenv.Register[LaunchedExecutor]()
	rpcenv.Register[ExecutorRunning]()
	rpcenv.Register[LaunchTask]()
	rpcenv.Register[KillTask]()
	rpcenv.Register[StatusUpdate]()
	rpcenv.Register[ForgetTaskSet]()
	rpcenv.Register[RemoveBlocks]()
	rpcenv.Register[MoveBlocks]()
	rpcenv.Register[BlocksMoved]()
	rpcenv.Register[Decommission]()
	rpcenv.Register[StopExecutor]()
}
