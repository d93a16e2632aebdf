package task

// FailureKind decides what the schedulers do about a failure.
type FailureKind string

// The kinds of failure.
const (
	// Errored is retried, and counts towards task.maxFailures.
	Errored FailureKind = "errored"
	// Hopeless would only happen again, and aborts the set at once.
	Hopeless FailureKind = "hopeless"
	// FetchFailed ends the set, and has the DAGScheduler recompute the input.
	FetchFailed FailureKind = "fetch-failed"
	// Killed was asked for by the driver, and does not count.
	Killed FailureKind = "killed"
	// ExecutorLost is retried, and counts.
	ExecutorLost FailureKind = "executor-lost"
	// ExecutorTaken is a loss that was not the application's fault. It is
	// retried and does not count.
	ExecutorTaken FailureKind = "executor-taken"
)

// Failure is why a task did not succeed.
type Failure struct {
	Kind FailureKind
	// Message and Stack stay out of traces, since they can hold temporary paths.
	Message string `json:"-"`
	// Stack holds the user's own frames, if the task panicked.
	Stack string `json:"-"`
	// Fetch is set if what could not be fetched is a map output.
	Fetch *FetchFailure `json:",omitempty"`
}

func (f *Failure) Error() string {
	if f.Stack == "" {
		return f.Message
	}
	return f.Message + "\n" + f.Stack
}

// Counts reports whether the failure brings the task closer to being given up.
func (f *Failure) Counts() bool { return f.Kind == Errored || f.Kind == ExecutorLost }

// FetchFailure names a map output that could not be read.
type FetchFailure struct {
	Shuffle ShuffleID
	Map     int
	// Task is the attempt that wrote the output.
	Task ID
	// Holder is nil if the output had no location, so nobody is to blame.
	Holder *Location
}
