package explore

import (
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// suspectOutputs checks the invariant that epochs exist for, without using epochs. Once a stage attempt fails
// to fetch from a holder, all map output that this and earlier attempts wrote there is suspect, even output
// that is reported later. No later attempt may be sent to read it.
type suspectOutputs struct {
	// order numbers the stage attempts, from 1. running has the attempts that have not completed.
	order   map[task.StageAttempt]int
	running map[task.StageAttempt]bool
	// writers maps each successful task to the number of its stage attempt.
	writers map[task.ID]int
	known   map[holder][]invalidation
}

// holder is an executor or, if store is set, a store that outlives executors.
type holder struct {
	executor task.ExecutorID
	store    string
}

// unreadableHolder returns the holder of the map output that a task has failed to fetch.
func unreadableHolder(m dagscheduler.CompletionEvent) (_ holder, failed bool) {
	if m.Failure == nil || m.Failure.Fetch == nil || m.Failure.Fetch.Holder == nil {
		return holder{}, false
	} else if store := m.Failure.Fetch.Holder.Store; store != "" {
		return holder{store: store}, true
	}
	return holder{executor: m.Failure.Fetch.Holder.Executor}, true
}

// invalidation says that attempts numbered above since may not read the output of attempts numbered up to
// upTo.
type invalidation struct{ upTo, since int }

func newSuspectOutputs() suspectOutputs {
	return suspectOutputs{map[task.StageAttempt]int{}, map[task.StageAttempt]bool{}, map[task.ID]int{}, map[holder][]invalidation{}}
}

func (w *suspectOutputs) submitted(set task.StageAttempt) {
	w.order[set], w.running[set] = len(w.order)+1, true
}

func (w *suspectOutputs) completed(set task.StageAttempt) { delete(w.running, set) }

// lost makes all output of a holder suspect.
func (w *suspectOutputs) lost(h holder) {
	w.known[h] = append(w.known[h], invalidation{len(w.order), len(w.order)})
}

// ignored records a task's end. It reports whether the task failed to fetch output that was already known to
// be suspect.
func (w *suspectOutputs) ignored(m dagscheduler.CompletionEvent) bool {
	set := task.StageAttempt{Stage: m.Stage, Attempt: m.StageAttempt}
	if m.Failure == nil {
		w.writers[m.Task] = w.order[set]
	}
	from, failed := unreadableHolder(m)
	if !failed {
		return false
	}
	for _, off := range w.known[from] {
		if w.order[set] > off.since && w.writers[m.Failure.Fetch.Task] <= off.upTo {
			return true
		}
	}
	if w.running[set] {
		w.known[from] = append(w.known[from], invalidation{w.order[set], len(w.order)})
	}
	return false
}
