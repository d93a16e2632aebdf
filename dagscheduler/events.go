package dagscheduler

import "github.com/vonk/vonk/executor/task"

// The events that the DAGScheduler publishes.
type (
	// JobStart starts a job, and lists its stages. A stage whose output exists is skipped, and
	// has no events of its own.
	JobStart struct {
		Job task.JobID `json:"job"`
		Properties
		Stages []task.StageID `json:"stages"`
		// Graph describes the stages, in the same order as Stages.
		Graph []StageInfo `json:"graph,omitempty"`
	}
	// JobExtended says that a skipped stage has lost output, or that a cache is lost, so the job now
	// needs more ancestors of a stage. Graph has the stage, and the ancestors that are new to the job.
	JobExtended struct {
		Job   task.JobID  `json:"job"`
		Graph []StageInfo `json:"graph"`
	}
	// StageSubmitted starts a stage attempt.
	StageSubmitted struct {
		Stage   task.StageID   `json:"stage"`
		Attempt int            `json:"attempt"`
		Name    string         `json:"name"`
		Tasks   int            `json:"tasks"`
		Parents []task.StageID `json:"parents"`
		// Shuffle is the shuffle that a map stage writes. Stages of different jobs may write
		// the same shuffle.
		Shuffle *task.ShuffleID `json:"shuffle,omitempty"`
	}
	// TaskEnd follows each TaskStart, even after the task's stage has ended.
	TaskEnd struct {
		TaskInfo
		// Failure and Error are empty if the task succeeded.
		Failure task.FailureKind `json:"failure,omitempty"`
		Error   string           `json:"error,omitempty"`
		Metrics task.Metrics     `json:"metrics"`
		// Err is the *task.Failure, or nil. Like the other fields of that name, it is not in the event log.
		Err error `json:"-"`
		// Rule is the index of the fault plan's rule that injected the failure, if a rule did.
		Rule *int `json:"rule,omitempty"`
		// Holder is the executor that wrote the map output which could not be fetched.
		Holder *task.ExecutorID `json:"holder,omitempty"`
		// Uncached has the former holder of each cached partition whose last copy turned out
		// to be evicted or lost.
		Uncached []task.ExecutorID `json:"uncached,omitempty"`
		// Cache lists the changes to the caches that this task reported. Other tasks may have
		// made some of them.
		Cache []CachedCopy `json:"cache,omitempty"`
		// Updates is for the driver's accumulators, and Epoch orders the updates. A task that
		// read a shuffle before the shuffle changed has a lower epoch than any task that read
		// it afterwards.
		Updates []task.Update `json:"-"`
		Epoch   int64         `json:"-"`
	}
	// StageCompleted ends a stage attempt.
	StageCompleted struct {
		Stage   task.StageID `json:"stage"`
		Attempt int          `json:"attempt"`
		Error   string       `json:"error,omitempty"`
		// Err wraps the task's failure that ended the attempt, if a task's failure did.
		Err error `json:"-"`
	}
	// ShuffleChanged says that a map output was lost after it had been read, and came out
	// differently when it was recomputed. Everything derived from the old output is
	// recomputed.
	ShuffleChanged struct {
		Stage     task.StageID `json:"stage"`
		Partition int          `json:"partition"`
	}
	// OutputsLost counts the map outputs and cached partitions that the scheduler dropped
	// because their holder was lost, or because a fetch from it failed. Executor wrote them.
	OutputsLost struct {
		Executor         task.ExecutorID `json:"executor"`
		MapOutputs       int             `json:"mapOutputs"`
		CachedPartitions int             `json:"cachedPartitions"`
		// InStore says that the holder was not the executor, which has lost nothing else.
		InStore bool `json:"inStore,omitempty"`
	}
	// CacheDropped says that all cached partitions of a dataset are gone.
	CacheDropped struct {
		RDD task.RDDID `json:"rdd"`
		// Outdated says that the dataset is still persisted, and will be cached again from new input.
		Outdated bool `json:"outdated,omitempty"`
	}
	// PlanAdapted says what the planner has made of the measured size of a shuffle, which RDD reads.
	PlanAdapted struct {
		RDD  task.RDDID `json:"rdd"`
		Name string     `json:"name"`
		// Kind is partitions, shared, small side or skew. Only skew, which tasks cannot share, is a Warning.
		Kind    string `json:"kind"`
		Warning bool   `json:"warning,omitempty"`
		// Partitions is how many the dataset has. Bytes is the size that led to the decision.
		Partitions int   `json:"partitions"`
		Bytes      int64 `json:"bytes"`
		// Keys has the heaviest keys as text, if the data is skewed.
		Keys []string `json:"keys,omitempty"`
		// Text says all this in words.
		Text string `json:"text"`
	}
	// JobEnd ends a job.
	JobEnd struct {
		Job   task.JobID `json:"job"`
		Error string     `json:"error,omitempty"`
		// Err is as in StageCompleted.
		Err error `json:"-"`
	}
)

// CachedCopy says that an executor has cached a partition, or no longer has it.
type CachedCopy struct {
	RDD       task.RDDID      `json:"rdd"`
	Partition int             `json:"partition"`
	Executor  task.ExecutorID `json:"executor"`
	Gone      bool            `json:"gone,omitempty"`
	Memory    int64           `json:"memoryBytes,omitempty"`
	Disk      int64           `json:"diskBytes,omitempty"`
	// Absent and Unreachable are set if the executor was thought to have the partition's last copy. They
	// say that the copy turned out not to be there, or that the executor did not answer.
	Absent, Unreachable bool `json:"-"`
	// EarlierLosses is as in task.CacheChange, for the copy that is Absent.
	EarlierLosses int `json:"-"`
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
