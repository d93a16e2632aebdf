package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/monitor/timeline"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// attempt is one task. There may be millions, so it is kept to 64 bytes.
type attempt struct {
	timeline.Span
	id    task.ID
	stage *stageAttempt
	on    *executorRecord
	// worked is the task time. It is set when the task ends.
	worked    time.Duration
	partition int32
	// launchedBy is the cause of a rerun or a speculative copy, and endedBy the cause of a failure.
	launchedBy, endedBy cause
	// failure is an index into failureKinds.
	failure                    uint8
	again, speculative, wasted bool
}

var failureKinds = []task.FailureKind{"", task.Errored, task.Hopeless, task.FetchFailed, task.Killed, task.ExecutorLost, task.ExecutorTaken}

// partition is one piece of work, which a run without faults does once.
type partition struct {
	// latest is the attempt that was launched last, and kept the successful attempt whose output is in
	// use.
	latest, kept *attempt
}

func (a *attempt) partitionState() *partition { return &a.stage.output.partitions[a.partition] }

func (r *run) onTaskStart(e backend.TaskStart) {
	r.forgetOldTasks()
	s, x := r.stages[task.StageAttempt{Stage: e.Stage, Attempt: e.StageAttempt}], r.executors[e.Executor]
	if s == nil || x == nil {
		return
	}
	a := &attempt{Span: timeline.Span{From: r.now, To: never}, id: e.Task, stage: s, on: x, partition: int32(e.Partition), speculative: e.Speculative}
	r.running[a.id], x.attempts = a, append(x.attempts, a)
	r.tasks++
	w := s.output.partition(e.Partition)
	earlier := w.latest
	switch w.latest = a; {
	case earlier == nil:
	case a.speculative:
		r.onSpeculativeCopy(a, earlier)
	case w.kept == nil && earlier.To == never && earlier.stage == s:
		// The DriverEndpoint has launched the retry before the DAGScheduler has published the earlier
		// task's end.
		r.retries[earlier] = a
	default:
		r.onRerun(a, earlier)
	}
}

func (r *run) onSpeculativeCopy(a, slow *attempt) {
	if slow.speculative {
		a.launchedBy = slow.launchedBy
	} else {
		a.launchedBy = r.notice(r.blame(taskSlow, slow.From, slow.on), fmt.Sprintf("task %d on %s is slow, and gets a copy", slow.id, slow.on.Name))
	}
	r.account(a.launchedBy).Again.Copies++
	r.follow(a.launchedBy, a)
}

func (r *run) onRerun(a, earlier *attempt) {
	switch w := a.partitionState(); {
	case w.kept != nil:
		a.launchedBy = r.whyResultLost(w.kept)
		r.waste(w.kept, a.launchedBy)
		w.kept = nil
	case earlier.To == never: // the earlier task still runs, in a stage attempt that was given up
		a.launchedBy = earlier.stage.endedBy
	default:
		a.launchedBy = earlier.endedBy
	}
	a.again = true
	r.account(a.launchedBy).rerun(a.stage)
	r.follow(a.launchedBy, a)
}

// whyResultLost returns why a successful task had to run again. For a map task, that is the first loss of
// its executor's outputs after the task ended, or else the first since its stage attempt began. Otherwise
// it is a rollback, if there was one.
func (r *run) whyResultLost(done *attempt) cause {
	if done.stage.output.isShuffle {
		for _, since := range []time.Duration{done.To, done.stage.From} {
			losses := done.on.holder().losses
			if i := slices.IndexFunc(losses, func(l loss) bool { return l.at >= since }); i >= 0 {
				return losses[i].cause
			}
		}
	}
	if r.rollback != nil && r.rollback.at >= done.stage.From {
		return r.rollback.cause
	}
	return unknown
}

func (r *run) waste(a *attempt, why cause) {
	a.wasted = true
	r.account(why).Wasted += a.worked
}

func (r *run) onTaskEnd(e dagscheduler.TaskEnd) {
	a := r.running[e.Task]
	if a == nil {
		return
	}
	delete(r.running, a.id)
	a.To, a.worked, a.failure = r.now, e.Metrics.RunTime, uint8(max(slices.Index(failureKinds, e.Failure), 0))
	if a.worked == 0 { // its executor has not reported
		a.worked = a.workedUntil() - a.From
	} else {
		a.on.lastHeard = r.now
	}
	r.taskTime += a.worked
	r.onCacheChanges(a, e.Cache)

	if w := a.partitionState(); e.Failure != "" {
		r.onFailure(a, e)
	} else {
		if w.kept != nil {
			r.waste(w.kept, later(a, w.kept).launchedBy)
		}
		w.kept = a
	}
	r.follow(cmp.Or(a.endedBy, a.launchedBy), a)
	if retry := r.retries[a]; retry != nil {
		delete(r.retries, a)
		r.onRerun(retry, a)
	}
}

func later(a, b *attempt) *attempt {
	if a.id > b.id {
		return a
	}
	return b
}

// workedUntil returns the end of an attempt, or the time when a fault silenced its executor, if that was
// earlier.
func (a *attempt) workedUntil() time.Duration {
	if kind := failureKinds[a.failure]; kind == task.ExecutorLost || kind == task.ExecutorTaken {
		return min(max(a.on.silentSince, a.From), a.To)
	}
	return a.To
}

func (r *run) onFailure(a *attempt, e dagscheduler.TaskEnd) {
	failure, ok := errors.AsType[*task.Failure](e.Err)
	if !ok {
		failure = &task.Failure{}
	}
	switch w := a.partitionState(); {
	case e.Failure == task.ExecutorLost || e.Failure == task.ExecutorTaken:
		if n := len(a.on.losses); n > 0 {
			a.endedBy = a.on.losses[n-1].cause
		}
	case e.Failure == task.Killed && w.kept != nil: // another attempt has won
		a.endedBy = later(a, w.kept).launchedBy
	case e.Failure == task.Killed:
		a.endedBy = a.stage.endedBy
	case e.Failure == task.FetchFailed:
		a.endedBy = r.whyFetchFailed(a, failure)
	default:
		a.endedBy = r.whyFailed(a, e, failure)
	}
	if e.Failure != task.Killed {
		r.noteFailureOn(a.on, a.endedBy)
	}
	if e.Failure != task.Killed && a.endedBy != unknown {
		r.ofFailure[failure] = a.endedBy
	}
	r.account(a.endedBy).Lost.Tasks++
	r.waste(a, a.endedBy)
}
