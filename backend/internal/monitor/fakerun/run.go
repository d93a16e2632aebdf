// Package fakerun publishes the events of a scripted application, so that tests need no scheduler.
package fakerun

import (
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// Run is a scripted application. It numbers its jobs, stages and tasks from 0.
type Run struct {
	Now     time.Time
	publish func(actors.Event)
	job     task.JobID
	stage   task.StageID
	task    task.ID
}

// New starts a run with executors 0 and 1, of two slots each.
func New(publish func(actors.Event)) *Run {
	r := &Run{Now: time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC), publish: publish}
	r.Publish(backend.ExecutorAdded{Executor: 0, Host: "ash", Cores: 2, Slots: 2}, backend.ExecutorAdded{Executor: 1, Host: "elm", Cores: 2, Slots: 2})
	return r
}

// Publish publishes events without advancing the clock.
func (r *Run) Publish(events ...any) {
	for _, e := range events {
		r.publish(actors.Event{Time: r.Now, Value: e})
	}
}

// Begin starts a job of one stage.
func (r *Run) Begin(partitions int) (task.JobID, task.StageAttempt) {
	job, stage := r.job, r.stage
	r.job, r.stage = job+1, stage+1
	info := dagscheduler.StageInfo{Stage: stage, Name: "Count at main.go:7", Partitions: partitions}
	r.Publish(dagscheduler.JobStart{Job: job, Properties: dagscheduler.Properties{Name: info.Name}, Stages: []task.StageID{stage}, Graph: []dagscheduler.StageInfo{info}},
		dagscheduler.StageSubmitted{Stage: stage, Name: info.Name, Tasks: partitions})
	return job, task.StageAttempt{Stage: stage}
}

// Launch starts a task, on the two executors in turn.
func (r *Run) Launch(set task.StageAttempt, partition int) dagscheduler.TaskInfo {
	info := dagscheduler.TaskInfo{Task: r.task, Stage: set.Stage, StageAttempt: set.Attempt, Partition: partition, Executor: task.ExecutorID(r.task % 2)}
	r.task++
	r.Publish(backend.TaskStart{Launched: taskscheduler.Launched{TaskInfo: info}})
	return info
}

// Task runs a task to its end, and advances the clock by its run time.
func (r *Run) Task(set task.StageAttempt, partition int, m task.Metrics) {
	info := r.Launch(set, partition)
	r.Now = r.Now.Add(m.RunTime)
	r.Publish(dagscheduler.TaskEnd{TaskInfo: info, Metrics: m})
}

// Fail runs a task that ends with an error.
func (r *Run) Fail(set task.StageAttempt, partition int, text string) {
	r.Publish(dagscheduler.TaskEnd{TaskInfo: r.Launch(set, partition), Failure: task.Errored, Error: text})
}

// End ends a job and its stage. They fail with text as their error, unless text is empty.
func (r *Run) End(job task.JobID, set task.StageAttempt, text string) {
	r.Publish(dagscheduler.StageCompleted{Stage: set.Stage, Attempt: set.Attempt, Error: text}, dagscheduler.JobEnd{Job: job, Error: text})
}

// Job runs a whole job, with a task for each of the metrics.
func (r *Run) Job(metrics ...task.Metrics) task.StageAttempt {
	job, set := r.Begin(len(metrics))
	for partition, m := range metrics {
		r.Task(set, partition, m)
	}
	r.End(job, set, "")
	return set
}
