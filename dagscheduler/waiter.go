package dagscheduler

import (
	"context"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

// JobWaiter is an ordinary goroutine's end of a job.
type JobWaiter struct {
	inbox *actors.Inbox
}

var scheduler = actors.Ref{Name: Name}

// RunJob submits a job and waits for it. It calls handle on the calling
// goroutine with each result as it arrives, in any order. If handle fails or ctx
// ends, the job is cancelled.
func RunJob(ctx context.Context, system *actors.System, job JobSubmitted, handle func(PartitionDone) error) error {
	_, err := run(ctx, system, job, handle)
	return err
}

// RunMapStage runs a shuffle's map side, and says where its outputs are.
func RunMapStage(ctx context.Context, system *actors.System, job MapStageSubmitted) (task.ShuffleInput, error) {
	return run(ctx, system, job, nil)
}

func run(ctx context.Context, system *actors.System, submission any, handle func(PartitionDone) error) (task.ShuffleInput, error) {
	if ctx.Err() != nil {
		return task.ShuffleInput{}, context.Cause(ctx)
	}
	inbox, err := system.NewInbox()
	if err != nil {
		return task.ShuffleInput{}, err
	}
	defer inbox.Close()
	inbox.Send(scheduler, submission)
	return JobWaiter{inbox}.wait(ctx, handle)
}

func (w JobWaiter) wait(ctx context.Context, handle func(PartitionDone) error) (_ task.ShuffleInput, err error) {
	over := false
	defer func() {
		if !over {
			reason := "its result handler panicked"
			if err != nil {
				reason = err.Error()
			}
			w.inbox.Send(scheduler, JobCancelled{Reason: reason})
		}
	}()
	for {
		msg, err := w.inbox.Next(ctx)
		switch m := msg.(type) {
		case PartitionDone:
			err = handle(m)
		case JobDone:
			over = true
			return m.Outputs, m.Err
		}
		if err != nil {
			return task.ShuffleInput{}, err
		}
	}
}
