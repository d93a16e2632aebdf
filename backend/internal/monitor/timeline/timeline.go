// Package timeline draws what each executor did when, as an SVG figure that needs no
// script.
//
// The figure's size is bounded, however large the run is: it leaves out the least eventful executors,
// merges tasks that are too small to see, and says so in its caption.
package timeline

import (
	"time"

	"github.com/vonk/vonk/executor/task"
)

// Chart is what to draw. All times count from one origin.
type Chart struct {
	// Whole is the stretch of time that is shown.
	Whole  Span
	Stages []Stage
	Lanes  []Lane
	Faults []Fault
	// BreakOnlyWhenIdle allows a break in the axis only where no task runs, so that a slow task is drawn
	// to scale.
	BreakOnlyWhenIdle bool
	// TaskURL, if set, makes each bar a link to TaskURL followed by the task's id.
	TaskURL string
}

// Span is a stretch of time.
type Span struct{ From, To time.Duration }

// Stage is one attempt at a stage.
type Stage struct {
	Span
	ID   task.StageAttempt
	Name string
	// Error is empty unless the attempt failed.
	Error   string
	Running bool
}

// Lane is an executor, from its registration to its removal.
type Lane struct {
	Span
	Name, Host string
	Slots      int
	// Removed is why the driver removed the executor, if it did.
	Removed string
	// Released says that the executor was removed only for being idle.
	Released bool
	// Tasks is sorted by start.
	Tasks []Task
}

// Task is one attempt at a partition.
type Task struct {
	Span
	ID        task.ID
	Set       task.StageAttempt
	Partition int
	// Failure is empty unless the task failed or was killed.
	Failure task.FailureKind
	// DetectionDelay is the time at the end of the span in which the task's executor was already gone, but
	// the driver had not noticed.
	DetectionDelay time.Duration
	// Again says that the partition had been launched before, and Wasted that this
	// attempt's work was thrown away.
	Again, Speculative, Wasted bool
	// Running says that the span ends at the present.
	Running bool
}

// eventful reports whether the task did anything other than run once and succeed.
func (t Task) eventful() bool { return t.Failure != "" || t.Again || t.Speculative || t.Wasted }

// Fault is drawn as a line or, if its span has a length, as a band.
type Fault struct {
	Span
	// Label is short. Anchor is the id of the element that it links to.
	Label, Title, Anchor string
	// Target is the name or host of the lanes that the fault hit. It is empty for a fault on the whole
	// network.
	Target string
}

func (f Fault) hits(l Lane) bool { return f.Target == l.Name || f.Target == l.Host }

// Brief writes a duration with three or four digits: 510 µs, 10.6 ms, 15.02 s.
func Brief(d time.Duration) string {
	switch size := d.Abs(); {
	case d == 0:
		return "0"
	case size < time.Millisecond:
		return decimal(d, time.Microsecond, 0) + " µs"
	case size < time.Second:
		return decimal(d, time.Millisecond, 1) + " ms"
	case size < 10*time.Minute:
		return decimal(d, time.Second, 2) + " s"
	case size < 2*time.Hour:
		return decimal(d, time.Minute, 1) + " min"
	}
	return decimal(d, time.Hour, 2) + " h"
}

// period describes when the span began, and how long it took or has taken so far.
func (s Span) period(running bool) string {
	if running {
		return Brief(s.From) + ", still running " + Brief(s.length()) + " later"
	}
	return Brief(s.From) + ", ended " + Brief(s.length()) + " later"
}
