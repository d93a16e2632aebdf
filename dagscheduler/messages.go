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
}

// From a JobWaiter to the DAGScheduler.
type (
	// JobSubmitted asks for Action to be run on some partitions of RDD.
	JobSubmitted struct {
		Properties
		RDD        *RDD   `json:"-"`
		Partitions []int  `json:"-"`
		Action     []byte `json:"-"`
		// HasEffects says that the tasks change the world, so none may be speculated.
		HasEffects bool `json:",omitempty"`
	}
	// MapStageSubmitted asks for a shuffle's map side alone.
	MapStageSubmitted struct {
		Properties
		Shuffle *ShuffleDependency `json:"-"`
	}
	// JobCancelled withdraws the sender's job, if that is still running.
	JobCancelled struct{ Reason string }
)

// From the Context to the DAGScheduler.
type (
	// StorageChanged says where later tasks keep a dataset. With neither memory nor
	// disk, what they have kept is dropped.
	StorageChanged struct {
		RDD     task.RDDID
		Storage task.Storage
	}
	// RDDReleased says that the program can no longer reach a dataset, so its
	// shuffle and cached partitions can go.
	RDDReleased struct {
		RDD     task.RDDID
		Shuffle task.ShuffleID
	}
)

// From the DAGScheduler to a JobWaiter.
type (
	// PartitionDone delivers a result, once for each index of Partitions.
	PartitionDone struct {
		Index int
		Value []byte `json:"-"`
	}
	// ResultsDiscarded takes back every PartitionDone so far. They will come again.
	ResultsDiscarded struct{}
	// JobDone is the last message about a job.
	JobDone struct {
		Err error `json:"-"`
		// Outputs locates the shuffle that a MapStageSubmitted asked for.
		Outputs task.ShuffleInput `json:"-"`
		// Version differs between two jobs on one dataset if their results may not
		// fit together, because a shuffle came out differently in between.
		Version int `json:",omitempty"`
	}
)

// From the DAGScheduler to the DriverEndpoint, which also gets executor.RemoveBlocks.
type (
	// SubmitTasks starts a stage attempt. Earlier sets of the stage become zombies.
	SubmitTasks struct{ Set *TaskSet }
	// CancelTasks ends every set of a stage, and kills their running tasks.
	CancelTasks struct {
		Stage  task.StageID
		Reason string `json:"-"`
	}
	// PartitionCompleted tells a live set that an earlier attempt has done one of
	// its partitions.
	PartitionCompleted struct {
		Set       task.StageAttempt
		Partition int
	}
	// ExecutorUnneeded says that a draining executor holds nothing that a running job reads.
	ExecutorUnneeded struct{ Executor task.ExecutorID }
	// ExecutorsSpared answers ExecutorsIdle. No later task is sent to read from these.
	ExecutorsSpared struct{ Executors []task.ExecutorID }
)

// From the DriverEndpoint to the DAGScheduler.
type (
	// CompletionEvent reports the end of each task, once.
	CompletionEvent struct {
		TaskInfo
		// Epoch is that of the task's set.
		Epoch    int64
		Location task.Location
		// Failure is nil if the task succeeded.
		Failure *task.Failure `json:",omitempty"`
		Result  task.Result   `json:"-"`
		Metrics task.Metrics  `json:"-"`
		Effects task.Effects  `json:"-"`
	}
	// Resubmitted says that a live map set will run a finished partition again,
	// because its output was on an executor that is lost.
	Resubmitted struct {
		Set       task.StageAttempt
		Partition int
	}
	// TaskSetFailed says that a set was given up.
	TaskSetFailed struct {
		Set task.StageAttempt
		Err error `json:"-"`
	}
	// ExecutorLost says that an executor is gone, with all that it held.
	ExecutorLost struct {
		Executor task.ExecutorID
		// Released says that it was given back on purpose.
		Released bool `json:",omitempty"`
	}
	// ExecutorsIdle asks which of some executors could go, up to Most of them.
	ExecutorsIdle struct {
		Executors []IdleExecutor
		Most      int
	}
	// ExecutorDraining says that an executor is about to go, and whether its last
	// task has ended.
	ExecutorDraining struct {
		Executor task.ExecutorID
		Idle     bool
	}
	// ApplicationEnded fails all jobs, present and future. The Context also sends
	// it, when it stops.
	ApplicationEnded struct {
		Err error `json:"-"`
	}
)

// Between a checker and the DAGScheduler or the DriverEndpoint.
type (
	// CountLeftovers is answered with Leftovers.
	CountLeftovers struct{}
	// Leftovers has the size of each table that is not empty, of those that should
	// be when no job is running.
	Leftovers map[string]int
)

// ResubmitFailedStages is the DAGScheduler's timer, which lets a burst of fetch
// failures end before anything is run again.
type ResubmitFailedStages struct{}

// TaskSet is the missing partitions of one stage attempt: ShuffleMapTasks if
// WritesShuffle, and otherwise ResultTasks.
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

// Preference says where a task's input is.
type Preference struct {
	Executors []task.ExecutorID
	Hosts     []string
	// Eager says that the input is too small to be worth waiting for those.
	Eager bool
}

// IdleExecutor says what an executor has been idle for too long to keep, unless a
// running job reads it.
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
