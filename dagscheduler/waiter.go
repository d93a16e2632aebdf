package dagscheduler

import (
	"context"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

// JobWaiter lets an ordinary goroutine wait for a job. It holds the results back until the
// last has arrived, so the caller never sees results that are rolled back.
type JobWaiter struct {
	results  [][]byte
	onResult func(index int, result []byte)
}

var scheduler = actors.Ref{Name: Name}

// RunJob submits a job and waits for it. It returns the results in the order of
// the job's partitions, and their JobDone.Version. If ctx ends, the job is cancelled.
func RunJob(ctx context.Context, system *actors.System, job JobSubmitted) (results [][]byte, version int, _ error) {
	results, done := AwaitJob(ctx, system, job, nil)
	return results, done.Version, done.Err
}

// AwaitJob is RunJob for a caller that needs all of the JobDone. If onResult is set, it gets each result
// as that arrives, also a result that a rollback later withdraws.
func AwaitJob(ctx context.Context, system *actors.System, job JobSubmitted, onResult func(index int, result []byte)) (results [][]byte, _ JobDone) {
	w := JobWaiter{results: make([][]byte, len(job.Partitions)), onResult: onResult}
	return w.results, w.run(ctx, system, job)
}

// RunMapStage runs a shuffle's map side, and says where its outputs are.
func RunMapStage(ctx context.Context, system *actors.System, job MapStageSubmitted) (task.ShuffleInput, error) {
	done := JobWaiter{}.run(ctx, system, job)
	return done.Outputs, done.Err
}

func (w JobWaiter) run(ctx context.Context, system *actors.System, submission any) JobDone {
	if ctx.Err() != nil {
		return JobDone{Err: context.Cause(ctx)}
	}
	inbox, err := system.NewInbox()
	if err != nil {
		return JobDone{Err: err}
	}
	defer inbox.Close()
	inbox.Send(scheduler, submission)
	return w.wait(ctx, inbox)
}

// SummarizeMapStages runs the map sides of some shuffles together, and returns the JobDone.Summaries of each.
// When it learns that a job has failed, it cancels the later jobs.
func SummarizeMapStages(ctx context.Context, system *actors.System, jobs []MapStageSubmitted) (summaries [][][]byte, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var inboxes []*actors.Inbox
	for i := 0; err == nil && i < len(jobs); i++ {
		var inbox *actors.Inbox
		if inbox, err = system.NewInbox(); err == nil {
			inboxes = append(inboxes, inbox)
			inbox.Send(scheduler, jobs[i])
		}
	}
	for _, inbox := range inboxes {
		if err != nil {
			inbox.Send(scheduler, JobCancelled{Reason: "another job of its action has ended in an error"})
		} else {
			done := JobWaiter{}.wait(ctx, inbox)
			summaries, err = append(summaries, done.Summaries), done.Err
		}
		inbox.Close()
	}
	return summaries, err
}

func (w JobWaiter) wait(ctx context.Context, inbox *actors.Inbox) JobDone {
	for {
		msg, err := inbox.Next(ctx)
		if err != nil {
			inbox.Send(scheduler, JobCancelled{Reason: err.Error()})
			return JobDone{Err: err}
		}
		switch m := msg.(type) {
		case PartitionDone:
			if w.results[m.Index] = m.Value; w.onResult != nil {
				w.onResult(m.Index, m.Value)
			}
		case ResultsDiscarded:
			clear(w.results)
		case JobDone:
			return m
		}
	}
}
