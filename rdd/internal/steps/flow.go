package steps

import (
	"fmt"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/lineage"
)

// Flow guards a step's consumer against a user's function that emits records. The function may
// safely go on emitting after it was told to stop, and cannot hide a panic of the consumer.
type Flow struct {
	// Stopped says that the step's consumer wants no more records.
	Stopped bool
	// emitting is set while the consumer has a record. It stays set if the consumer panics.
	emitting bool
}

// NewFlow returns a Flow that shares no cache line with another task's, since it is written for each record.
func NewFlow() *Flow {
	return &new(struct {
		Flow
		_ [126]byte
	}).Flow
}

// TryEmit reports whether the step may give its consumer a record. If so, EndEmit must follow.
func (f *Flow) TryEmit() bool {
	if f.Stopped || f.emitting {
		return false
	}
	f.emitting = true
	return true
}

// EndEmit takes and returns what the consumer returned.
func (f *Flow) EndEmit(more bool) bool {
	f.Stopped, f.emitting = !more, false
	return more
}

// CheckReturned fails the task if the function of step d has recovered from a panic of the consumer.
func (f *Flow) CheckReturned(t *executor.Task, d *lineage.Dataset) {
	if f.emitting {
		failRecovered(t, d)
	}
}

func failRecovered(t *executor.Task, d *lineage.Dataset) {
	t.CheckFailed()
	t.Check(fmt.Errorf("%s recovered from the panic of a later step, which would have lost records", d.Name()))
}
