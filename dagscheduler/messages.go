package dagscheduler

import (
	"github.com/vonk/vonk/executor/task"
)

// Name is the DAGScheduler's name in the driver's actor system.
const Name = "dag-scheduler"

// Properties is what a submitter says about a job.
type Properties struct {
	// Name says which action and where: "Collect at main.go:40".
	Name  string `json:"name"`
	Pool  string `json:"pool,omitempty"`
	Group string `json:"group,omitempty"`
	// Purpose explains a job that only prepares a step of its action: "Prepares SortBy at main.go:38".
	Purpose string `json:"purpose,omitempty"`
}

// From a JobWaiter to the DAGScheduler.
type (
	// JobSubmitted asks for Action to be run on some partitions of RDD.
	JobSubmitted struct {
		Properties
		RDD        *RDD   `json:"-"`
		Partitions []int  `json:"-"`
		Action     []byte `json:"-"`
		// HasEffects says that the tasks have side effects, so they must not be speculated.
		HasEffects bool `json:",omitempty"`
	}
	// MapStageSubmitted asks for only the map side of a shuffle to be run.
	MapStageSubmitted struct {
		Properties
		Shuffle *ShuffleDependency `json:"-"`
	}
	// JobCancelled cancels the sender's job, if the job is still running.
	JobCancelled struct{ Reason string }
)

// From the Context to the DAGScheduler.
type (
	// StorageChanged says where later tasks cache a dataset. If Storage has neither memory nor
	// disk, the cached partitions are dropped.
	StorageChanged struct {
		RDD     task.RDDID
		Storage task.Storage
	}
	// DecisionMade asks for an event of the planner to be published, in order with the events of jobs.
	DecisionMade struct {
		Event PlanAdapted `json:"-"`
	}
	// RDDReleased says that the program can no longer reach a dataset, so its shuffle and its
	// cached partitions can be removed.
	RDDReleased struct {
		RDD     task.RDDID
		Shuffle task.ShuffleID
	}
)

// From the DAGScheduler to a JobWaiter.
type (
	// PartitionDone delivers one partition's result, once for each index of JobSubmitted.Partitions.
	PartitionDone struct {
		Index int
		Value []byte `json:"-"`
	}
	// ResultsDiscarded withdraws every PartitionDone so far, after a rollback. The results
	// will be delivered again.
	ResultsDiscarded struct{}
	// JobDone is the last message about a job.
	JobDone struct {
		Err error `json:"-"`
		// Outputs locates the shuffle that a MapStageSubmitted asked for.
		Outputs task.ShuffleInput `json:"-"`
		// Summaries has the task.Result.Summary of each of those outputs, if they have any.
		Summaries [][]byte `json:"-"`
		// Version identifies the input that the results were computed from. If two jobs on one
		// dataset have different versions, a shuffle came out differently in between, and
		// their results may be inconsistent.
		Version int `json:",omitempty"`
		// Rollbacks lists the shuffles of the whole application that had come out differently before the
		// results were computed, in order and with repeats. It is read-only.
		Rollbacks []task.ShuffleID `json:"-"`
	}
)

// From the DAGScheduler to the DriverEndpoint, which also gets executor.RemoveBlocks.
type (
	// SubmitTasks starts a stage attempt. Earlier sets of the stage become zombies: they
	// launch no more tasks, but their running tasks go on.
	SubmitTasks struct{ Set *TaskSet }
	// CancelTasks ends every set of a stage, and kills their running tasks.
	CancelTasks struct {
		Stage  task.StageID
		Reason string `json:"-"`
	}
	// PartitionCompleted tells a running set to skip a partition, because a task of an earlier
	// attempt has finished it.
	PartitionCompleted struct {
		Set       task.StageAttempt
		Partition int
	}
	// MoveOutputs asks for the outputs that some tasks wrote to be copied from a draining holder to
	// fallback storage. OutputsMoved or MoveFailed answers it, unless the holder is lost first.
	MoveOutputs struct {
		Shuffle  task.ShuffleID
		Reducers int
		Tasks    []task.ID     `json:"-"`
		From     task.Location `json:"-"`
	}
	// ExecutorUnneeded says that a draining executor holds nothing that a running job reads.
	ExecutorUnneeded struct{ Executor task.ExecutorID }
	// StoreUnneeded says that a draining store holds nothing that a running job reads.
	StoreUnneeded struct{ Store string }
	// ExecutorsSpared answers ExecutorsIdle with the executors that can be released. No later
	// task is sent to read from them.
	ExecutorsSpared struct{ Executors []task.ExecutorID }
)

// From the DriverEndpoint to the DAGScheduler.
type (
	// CompletionEvent reports the end of each task, once.
	CompletionEvent struct {
		TaskInfo
		// Epoch is the TaskSet.Epoch of the task's set.
		Epoch    int64
		Location task.Location
		// OutputStore and OutputAddress are set if a store holds the task's map output.
		OutputStore, OutputAddress string `json:"-"`
		// Failure is nil if the task succeeded.
		Failure *task.Failure `json:",omitempty"`
		Result  task.Result   `json:"-"`
		Metrics task.Metrics  `json:"-"`
		Effects task.Effects  `json:"-"`
	}
	// Resubmitted says that a running set of map tasks will rerun a finished partition,
	// because the holder of its output is lost.
	Resubmitted struct {
		Set       task.StageAttempt
		Partition int
	}
	// TaskSetFailed says that the TaskScheduler has aborted a set.
	TaskSetFailed struct {
		Set task.StageAttempt
		Err error `json:"-"`
	}
	// ExecutorLost says that an executor is gone, with all that it held.
	ExecutorLost struct {
		Executor task.ExecutorID
		// Released says that the application gave the executor back on purpose.
		Released bool `json:",omitempty"`
	}
	// LossExcused says that the loss of an executor, which was counted against its tasks, has
	// turned out to be no fault of the application.
	LossExcused struct{ Executor task.ExecutorID }
	// OutputsMoved says that To.Store now has the outputs that these tasks wrote on the executor
	// To.Executor. Later plans name the store.
	OutputsMoved struct {
		Shuffle task.ShuffleID
		Tasks   []task.ID `json:"-"`
		To      task.Location
		// FromStore is the store that had the outputs, if their executor did not.
		FromStore string `json:"-"`
	}
	// MoveFailed says that the outputs of a MoveOutputs are only where they were.
	MoveFailed struct {
		Shuffle task.ShuffleID
		From    task.Location `json:"-"`
	}
	// StoreLost says that a store is gone, with all map output in it.
	StoreLost struct{ Store string }
	// StoreDraining says that a store's worker is draining. Busy says that executors still write to the store.
	StoreDraining struct {
		Store string
		Busy  bool `json:",omitempty"`
	}
	// ExecutorsIdle asks which of these idle executors can be released. The answer names at
	// most Most of them.
	ExecutorsIdle struct {
		Executors []IdleExecutor
		Most      int
	}
	// ExecutorDraining says that an executor is being decommissioned. Idle says that its last
	// task has ended.
	ExecutorDraining struct {
		Executor task.ExecutorID
		Idle     bool
		// Store is the store that the executor writes to, if any. That store drains too.
		Store string
	}
	// ApplicationEnded fails all running and future jobs. The Context also sends it, when the
	// Context stops.
	ApplicationEnded struct {
		Err error `json:"-"`
	}
)

// Between a check for leaks and the DAGScheduler or the DriverEndpoint.
type (
	// CountLeftovers is answered with Leftovers.
	CountLeftovers struct{}
	// Leftovers covers the tables that should be empty when no job is running. It has the size
	// of each table that is not.
	Leftovers map[string]int
)

// ResubmitFailedStages is the DAGScheduler's timer for resubmitting stages. The wait lets a
// burst of fetch failures end first.
type ResubmitFailedStages struct{}

// TaskSet is the tasks of one stage attempt, one for each missing partition. They are
// ShuffleMapTasks if WritesShuffle is set, and otherwise ResultTasks.
type TaskSet struct {
	ID task.StageAttempt
	// Job is the oldest job that needs the stage, and gives the set its priority and Pool.
	Job           task.JobID
	Pool          string `json:",omitempty"`
	WritesShuffle bool
	HasEffects    bool `json:",omitempty"`
	Epoch         int64
	Partitions    []int `json:"-"`
	// Preferred is parallel to Partitions, or nil if no task has a preference.
	Preferred []Preference `json:"-"`
	// Plan is the encoded task.Plan.
	Plan []byte `json:"-"`
}

// Preference lists the executors and hosts that hold a task's input.
type Preference struct {
	Executors []task.ExecutorID
	Hosts     []string
	// Eager says that the input is small, so the task should not wait for a preferred host.
	Eager bool
}

// IdleExecutor is a candidate for release. CacheExpired and ShuffleExpired say that it has
// been idle for too long to be kept for its cached partitions, or for its map outputs. Data
// that a running job reads keeps the executor all the same.
type IdleExecutor struct {
	Executor                     task.ExecutorID
	CacheExpired, ShuffleExpired bool
}

// TaskInfo identifies a task attempt.
type TaskInfo struct {
	Task         task.ID         `json:"task"`
	Stage        task.StageID    `json:"stage"`
	StageAttempt int             `json:"stageAttempt"`
	Partition    int             `json:"partition"`
	Attempt      int             `json:"attempt"`
	Executor     task.ExecutorID `json:"executor"`
}
