package dagscheduler

import "github.com/vonk/vonk/executor/task"

// The events that the DAGScheduler publishes.
type (
	// JobStart lists the job's stages. Those whose output exists are skipped,
	// and have no events of their own.
	JobStart struct {
		Job task.JobID `json:"job"`
		Properties
		Stages []task.StageID `json:"stages"`
		// Graph describes those stages, in the same order.
		Graph []StageInfo `json:"graph,omitempty"`
	}
	// JobExtended says that a skipped stage has lost output, so that the job now needs
	// what is behind it too. Graph has that stage, and those that are new to the job.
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
		// Shuffle is what a map stage writes. Stages of different jobs may write the same.
		Shuffle *task.ShuffleID `json:"shuffle,omitempty"`
	}
	// TaskEnd follows each TaskStart, even after the task's stage has ended.
	TaskEnd struct {
		TaskInfo
		// Failure and Error are empty if the task succeeded.
		Failure task.FailureKind `json:"failure,omitempty"`
		Error   string           `json:"error,omitempty"`
		Metrics task.Metrics     `json:"metrics"`
		// Holder is the executor whose map output could not be fetched.
		Holder *task.ExecutorID `json:"holder,omitempty"`
		// Uncached has the holder of each cached partition that turned out to be gone,
		// whether evicted or lost.
		Uncached []task.ExecutorID `json:"uncached,omitempty"`
		// Cache is what has changed in the caches, by this task or another.
		Cache []CachedCopy `json:"cache,omitempty"`
		// Updates is for the driver's accumulators. Epoch orders them: a task that read
		// a shuffle before it changed has a lower one than any that read it after.
		Updates []task.Update `json:"-"`
		Epoch   int64         `json:"-"`
	}
	// StageCompleted ends a stage attempt.
	StageCompleted struct {
		Stage   task.StageID `json:"stage"`
		Attempt int          `json:"attempt"`
		Error   string       `json:"error,omitempty"`
	}
	// ShuffleChanged says that a map output which had been read was lost, and came
	// out differently. All that was made from the old one is made again.
	ShuffleChanged struct {
		Stage     task.StageID `json:"stage"`
		Partition int          `json:"partition"`
	}
	// OutputsLost says what was written off with an executor, or after a failed
	// fetch from it.
	OutputsLost struct {
		Executor         task.ExecutorID `json:"executor"`
		MapOutputs       int             `json:"mapOutputs"`
		CachedPartitions int             `json:"cachedPartitions"`
	}
	// CacheDropped says that all cached partitions of a dataset are gone.
	CacheDropped struct {
		RDD task.RDDID `json:"rdd"`
		// Outdated says that it is still persisted, and will be cached anew.
		Outdated bool `json:"outdated,omitempty"`
	}
	// JobEnd ends a job.
	JobEnd struct {
		Job   task.JobID `json:"job"`
		Error string     `json:"error,omitempty"`
	}
)

// CachedCopy is the news about one partition on one executor.
type CachedCopy struct {
	RDD       task.RDDID      `json:"rdd"`
	Partition int             `json:"partition"`
	Executor  task.ExecutorID `json:"executor"`
	Gone      bool            `json:"gone,omitempty"`
	Memory    int64           `json:"memoryBytes,omitempty"`
	Disk      int64           `json:"diskBytes,omitempty"`
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
