package explore

import (
	"fmt"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// retries checks that old news undoes no new work. A stage attempt is given up only for a failed fetch of its
// own, or for a rollback. And an attempt's failures to fetch from one holder drop that holder's output only once.
type retries struct {
	// hasCause says for each running attempt whether there is a cause to give it up.
	hasCause map[task.StageAttempt]bool
	// causeless has the error of each stage whose latest attempt has failed without a cause.
	causeless map[task.StageID]string
	reported  map[fetchReport]bool
	// repeated is set while the DAGScheduler handles a report that is not the first of its kind.
	repeated *fetchReport
	// draining says that output may also be dropped because a draining holder is released.
	draining bool
}

type fetchReport struct {
	set  task.StageAttempt
	from holder
}

func newRetries() retries {
	return retries{hasCause: map[task.StageAttempt]bool{}, causeless: map[task.StageID]string{}, reported: map[fetchReport]bool{}}
}

func (r *retries) onMessage(msg any) {
	r.repeated = nil
	if m, ok := msg.(dagscheduler.CompletionEvent); ok {
		if from, failed := unreadableHolder(m); failed {
			report := fetchReport{task.StageAttempt{Stage: m.Stage, Attempt: m.StageAttempt}, from}
			if r.reported[report] {
				r.repeated = &report
			}
			r.reported[report] = true
		}
	}
}

// onEvent returns what is wrong, if anything.
func (r *retries) onEvent(event any) string {
	switch e := event.(type) {
	case dagscheduler.StageSubmitted:
		if r.hasCause[task.StageAttempt{Stage: e.Stage, Attempt: e.Attempt}] = false; r.causeless[e.Stage] != "" {
			return fmt.Sprintf("attempt %d of stage %d was given up, though no fetch of its own had failed: %s", e.Attempt-1, e.Stage, r.causeless[e.Stage])
		}
	case dagscheduler.TaskEnd:
		set := task.StageAttempt{Stage: e.Stage, Attempt: e.StageAttempt}
		if _, running := r.hasCause[set]; running && e.Failure == task.FetchFailed {
			r.hasCause[set] = true
		}
	case dagscheduler.ShuffleChanged:
		for set := range r.hasCause {
			r.hasCause[set] = true
		}
	case dagscheduler.StageCompleted:
		set := task.StageAttempt{Stage: e.Stage, Attempt: e.Attempt}
		if !r.hasCause[set] {
			r.causeless[e.Stage] = e.Error
		}
		delete(r.hasCause, set)
	case backend.ExecutorDecommissioned, backend.ShuffleServiceDecommissioned:
		r.draining = true
	case dagscheduler.OutputsLost:
		if r.repeated != nil && !r.draining {
			return fmt.Sprintf("a second failed fetch of stage %s dropped what executor %d had written since the first", r.repeated.set, e.Executor)
		}
	}
	return ""
}
