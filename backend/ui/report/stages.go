package report

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/backend/internal/monitor/timeline"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// maxUnplanned bounds the tasks that are remembered in case a fault
// is injected later, which in most applications never happens.
const maxUnplanned = 50_000

// history is the stages and tasks of a run.
type history struct {
	stages  map[task.StageAttempt]*stageAttempt
	outputs map[outputID]*output
	running map[task.ID]*attempt
	// retries maps a running attempt to its retry. The retry's cause is not known until that attempt has
	// ended.
	retries map[*attempt]*attempt
	// rollback is the latest ShuffleChanged.
	rollback *loss

	tasks    int
	taskTime time.Duration
	// forgotten counts the old tasks that forgetOldTasks has dropped.
	forgotten int
}

func newHistory() history {
	return history{
		stages: map[task.StageAttempt]*stageAttempt{}, outputs: map[outputID]*output{},
		running: map[task.ID]*attempt{}, retries: map[*attempt]*attempt{},
	}
}

type stageAttempt struct {
	timeline.Stage
	output *output
	// resubmitted says that an earlier stage attempt was submitted for the same output.
	resubmitted bool
	endedBy     cause
}

// outputID names a shuffle, which stages of several jobs may write, or else a result stage.
type outputID struct {
	isShuffle bool
	number    int
}

type output struct {
	outputID
	partitions []partition
}

func (o *output) partition(i int) *partition {
	if missing := i + 1 - len(o.partitions); missing > 0 {
		o.partitions = append(o.partitions, make([]partition, missing)...)
	}
	return &o.partitions[i]
}

func (r *run) onStageSubmitted(e dagscheduler.StageSubmitted) {
	id := outputID{number: int(e.Stage)}
	if e.Shuffle != nil {
		id = outputID{true, int(*e.Shuffle)}
	}
	s := &stageAttempt{Stage: timeline.Stage{
		Span: timeline.Span{From: r.now, To: never}, ID: task.StageAttempt{Stage: e.Stage, Attempt: e.Attempt}, Name: sanitize(e.Name),
	}}
	if s.output, s.resubmitted = r.outputs[id]; !s.resubmitted {
		s.output = &output{outputID: id}
	}
	r.stages[s.ID], r.outputs[id] = s, s.output
}

func (r *run) onStageCompleted(e dagscheduler.StageCompleted) {
	s := r.stages[task.StageAttempt{Stage: e.Stage, Attempt: e.Attempt}]
	if s == nil {
		return
	}
	if s.To = r.now; e.Error == "" {
		return
	}
	if why, isRecorded := r.whyAborted(e.Err); isRecorded {
		s.endedBy = why
	} else if r.rollback != nil && r.now-r.rollback.at < time.Millisecond { // the same turn of the DAGScheduler as the rollback
		s.endedBy = r.rollback.cause
	}
	s.Error = sanitize(e.Error)
	r.note(s.endedBy, stepStageFailed, scheduler, fmt.Sprintf("stage %s fails", s.ID))
}

// onShuffleChanged charges a rollback to the fault that caused the partition to be recomputed.
func (r *run) onShuffleChanged(e dagscheduler.ShuffleChanged) {
	r.rollback = &loss{at: r.now}
	for attempt := 0; r.stages[task.StageAttempt{Stage: e.Stage, Attempt: attempt}] != nil; attempt++ {
		if remade := r.stages[task.StageAttempt{Stage: e.Stage, Attempt: attempt}].output.partition(e.Partition).kept; remade != nil {
			r.rollback.cause = remade.launchedBy
		}
	}
	r.account(r.rollback.cause).Again.Rollbacks++
	r.note(r.rollback.cause, stepRollback, scheduler, fmt.Sprintf("partition %d of stage %d came out differently", e.Partition, e.Stage))
}

// forgetOldTasks bounds the memory that is used for an application without faults.
func (r *run) forgetOldTasks() {
	if r.config.Planned || r.tasks-r.forgotten-len(r.running) < maxUnplanned {
		return
	}
	r.forgotten = r.tasks - len(r.running)
	busy := map[*stageAttempt]bool{}
	for _, a := range r.running {
		busy[a.stage] = true
	}
	maps.DeleteFunc(r.stages, func(_ task.StageAttempt, s *stageAttempt) bool { return s.To != never && !busy[s] })
	clear(r.outputs)
	for _, s := range r.stages {
		r.outputs[s.output.outputID] = s.output
		clear(s.output.partitions)
	}
	for id, x := range r.executors {
		if x.attempts = slices.DeleteFunc(x.attempts, func(a *attempt) bool { return a.To != never }); x.To != never && len(x.attempts) == 0 {
			delete(r.executors, id)
		}
	}
}
