package explore

import (
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// suspectOutputs checks the invariant that epochs exist for, without using epochs. Once a stage attempt fails
// to fetch from an executor, all map output that this and earlier attempts wrote there is suspect, even output
// that is reported later. No later attempt may be sent to read it.
type suspectOutputs struct {
	// order numbers the stage attempts, from 1. running has the attempts that have not completed.
	order   map[task.StageAttempt]int
	running map[task.StageAttempt]bool
	// writers maps each successful task to the number of its stage attempt.
	writers map[task.ID]int
	known   map[task.ExecutorID][]invalidation
}

// invalidation says that attempts numbered above since may not read the output of attempts numbered up to
// upTo.
type invalidation struct{ upTo, since int }

func newSuspectOutputs() suspectOutputs {
	return suspectOutputs{map[task.StageAttempt]int{}, map[task.StageAttempt]bool{}, map[task.ID]int{}, map[task.ExecutorID][]invalidation{}}
}

func (w *suspectOutputs) submitted(set task.StageAttempt) {
	w.order[set], w.running[set] = len(w.order)+1, true
}

func (w *suspectOutputs) completed(set task.StageAttempt) { delete(w.running, set) }

// ignored records a task's end. It reports whether the task failed to fetch output that was already known to
// be suspect.
func (w *suspectOutputs) ignored(m dagscheduler.CompletionEvent) bool {
	set := task.StageAttempt{Stage: m.Stage, Attempt: m.StageAttempt}
	if m.Failure == nil {
		w.writers[m.Task] = w.order[set]
	}
	if m.Failure == nil || m.Failure.Fetch == nil || m.Failure.Fetch.Holder == nil {
		return false
	}
	holder := m.Failure.Fetch.Holder.Executor
	for _, off := range w.known[holder] {
		if w.order[set] > off.since && w.writers[m.Failure.Fetch.Task] <= off.upTo {
			return true
		}
	}
	if w.running[set] {
		w.known[holder] = append(w.known[holder], invalidation{w.order[set], len(w.order)})
	}
	return false
}
