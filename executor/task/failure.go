package task

import "github.com/vonk/vonk/executor/internal/sentinel"

// FailureKind decides what the schedulers do about a failure.
type FailureKind string

// The kinds of failure.
const (
	// Errored is an error or a panic. It is retried, and counts towards task.maxFailures.
	Errored FailureKind = "errored"
	// Hopeless is an error that a retry would repeat. It aborts the task set at once.
	Hopeless FailureKind = "hopeless"
	// FetchFailed means that a map output could not be read. It ends the task set, and the
	// DAGScheduler recomputes the input.
	FetchFailed FailureKind = "fetch-failed"
	// Killed means that the driver killed the task. It does not count towards task.maxFailures.
	Killed FailureKind = "killed"
	// ExecutorLost means that the task's executor was lost. It is retried, and counts towards
	// task.maxFailures.
	ExecutorLost FailureKind = "executor-lost"
	// ExecutorTaken is the loss of an executor that was not the application's fault. It is
	// retried, and does not count towards task.maxFailures.
	ExecutorTaken FailureKind = "executor-taken"
)

// Failure is why a task did not succeed.
type Failure struct {
	Kind FailureKind
	// Message and Stack stay out of traces, since they can hold temporary paths.
	Message string `json:"-"`
	// Stack holds the user's own frames, if the task panicked.
	Stack string `json:"-"`
	// Fetch is set if the task failed to fetch a map output.
	Fetch *FetchFailure `json:",omitempty"`
	// DiskFull says that the executor's scratch disk had no room. Such an error does not count
	// while another worker has room.
	DiskFull bool `json:",omitempty" msgpack:",omitempty"`
	// Sentinels names the registered errors that the task's error matched.
	Sentinels string `json:"-" msgpack:",omitempty"`
	// Unreachable says that a fetch failed because the other node could not be reached, and not
	// because that node lacked the data.
	Unreachable bool `json:"-" msgpack:",omitempty"`
	// Rule is the index of the fault plan's rule that injected the failure, if a rule did.
	Rule *int `json:"-" msgpack:",omitempty"`
}

func (f *Failure) Error() string {
	if f.Stack == "" {
		return f.Message
	}
	return f.Message + "\n" + f.Stack
}

// Unwrap returns the registered errors that the task's error matched.
func (f *Failure) Unwrap() []error { return sentinel.Lookup(f.Sentinels) }

// Counts reports whether the failure counts towards task.maxFailures.
func (f *Failure) Counts() bool { return f.Kind == Errored || f.Kind == ExecutorLost }

// FetchFailure names a map output that could not be read.
type FetchFailure struct {
	Shuffle ShuffleID
	Map     int
	// Task is the attempt that wrote the output.
	Task ID
	// Holder is nil if the output had no location, so no executor is to blame.
	Holder *Location
	// Refused says that nothing listened at the holder's address.
	Refused bool `json:",omitempty" msgpack:",omitempty"`
}
