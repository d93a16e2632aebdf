package status

import (
	"time"

	"github.com/vonk/vonk/executor/task"
)

// State is how far a job, a stage or a task has come.
type State string

// The states. Only tasks are Killed. Only stages are Pending, Skipped, or NotRun
// because their job failed first.
const (
	Pending   State = "pending"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Killed    State = "killed"
	Skipped   State = "skipped"
	NotRun    State = "not run"
)

func outcome(failure string) State {
	if failure != "" {
		return Failed
	}
	return Succeeded
}

// Span is a period of time. While the period lasts, End is zero and Duration runs up to the present.
type Span struct {
	Start, End time.Time
	Duration   time.Duration
}

func (s Span) at(now time.Time) Span {
	if !s.End.IsZero() {
		now = s.End
	}
	s.Duration = max(now.Sub(s.Start), 0)
	return s
}

// Counts is the number of jobs, stages or tasks in each state.
type Counts struct{ Running, Succeeded, Failed, Killed int }

// Total returns the sum over all states.
func (c Counts) Total() int { return c.Running + c.Succeeded + c.Failed + c.Killed }

func (c *Counts) add(state State, n int) {
	switch state {
	case Running:
		c.Running += n
	case Succeeded:
		c.Succeeded += n
	case Failed:
		c.Failed += n
	case Killed:
		c.Killed += n
	default:
	}
}

func (c *Counts) end(state State) {
	c.Running--
	c.add(state, 1)
}

func (c *Counts) merge(other Counts) {
	*c = Counts{c.Running + other.Running, c.Succeeded + other.Succeeded, c.Failed + other.Failed, c.Killed + other.Killed}
}

// addMetrics keeps the highest PeakMemory, and adds up the rest.
func addMetrics(sum, m *task.Metrics) {
	sum.RunTime += m.RunTime
	sum.FetchWait += m.FetchWait
	sum.InputBytes += m.InputBytes
	sum.InputRecords += m.InputRecords
	sum.ShuffleReadBytes += m.ShuffleReadBytes
	sum.ShuffleReadRecords += m.ShuffleReadRecords
	sum.ShuffleWriteBytes += m.ShuffleWriteBytes
	sum.ShuffleWriteRecords += m.ShuffleWriteRecords
	sum.SpillBytes += m.SpillBytes
	sum.PeakMemory = max(sum.PeakMemory, m.PeakMemory)
	sum.OutputBytes += m.OutputBytes
	sum.OutputRecords += m.OutputRecords
}
