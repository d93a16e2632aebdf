package explore

import (
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// writeOffs checks, without looking at epochs, what they are for. When an attempt
// cannot fetch from an executor, whatever attempts up to that one have put there is
// suspect, even if it is reported later. No later attempt should be sent to read it.
type writeOffs struct {
	// order numbers the stage attempts, from 1, and running holds the live ones.
	order   map[task.StageAttempt]int
	running map[task.StageAttempt]bool
	// writers has the number of each successful task's attempt.
	writers map[task.ID]int
	known   map[task.ExecutorID][]writeOff
}

// writeOff says that attempts after since may not read what those up to upTo wrote.
type writeOff struct{ upTo, since int }

func newWriteOffs() writeOffs {
	return writeOffs{map[task.StageAttempt]int{}, map[task.StageAttempt]bool{}, map[task.ID]int{}, map[task.ExecutorID][]writeOff{}}
}

func (w *writeOffs) submitted(set task.StageAttempt) {
	w.order[set], w.running[set] = len(w.order)+1, true
}

func (w *writeOffs) completed(set task.StageAttempt) { delete(w.running, set) }

// ignored reports whether the task failed on output that had been written off.
func (w *writeOffs) ignored(m dagscheduler.CompletionEvent) bool {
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
		w.known[holder] = append(w.known[holder], writeOff{w.order[set], len(w.order)})
	}
	return false
}
