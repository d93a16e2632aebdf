package dagscheduler

import (
	"maps"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

// resubmitDelay is the wait before a failed stage is resubmitted. One lost executor causes
// many fetch failures, and the wait lets one new attempt cover them all.
const resubmitDelay = 200 * time.Millisecond

// Config describes a DAGScheduler.
type Config struct {
	// Driver is the DriverEndpoint, which runs the task sets.
	Driver actors.Ref
	// MaxConsecutiveAttempts is how many attempts of a stage in a row may end in a fetch
	// failure before the stage is aborted. A failure to fetch from a lost holder does not count.
	MaxConsecutiveAttempts int
	// MaxAttemptsWithoutProgress is how often a partition may run while its job makes no
	// progress. Zero means 50.
	MaxAttemptsWithoutProgress int
	// MaxAttempts caps all attempts of a stage. Zero means no limit.
	MaxAttempts int
	// ReducerLocality makes reducers prefer the hosts that hold much of their input.
	ReducerLocality bool
	// FallbackStorage makes draining holders move their map output there.
	FallbackStorage bool
	// Accumulators, if set, gets what tasks have added to accumulators.
	Accumulators Accumulators
	// Fingerprints, if set, is told the fingerprint of each complete shuffle.
	Fingerprints Fingerprints
	// Disks, if set, is told how much each task leaves on disks.
	Disks Disks
}

// Disks follows how the executors' disks fill up.
type Disks interface {
	// TaskStored is called as each task ends, with the bytes that the task has left on disks, and
	// whether it failed for lack of room. It must return at once.
	TaskStored(bytes int64, diskFull bool)
}

// Accumulators keeps the totals of a driver's accumulators. The DAGScheduler calls it before a
// job's waiter hears of the task, so its methods must return at once.
type Accumulators interface {
	// Update takes the sums of one partition. A task that read a shuffle before a rollback has a
	// lower epoch than any task that read the shuffle afterwards.
	Update(update task.Update, epoch int64)
	// Count takes what one attempt has added to an attempt counter, however the attempt ended.
	Count(count task.Count)
	// RolledBack says that partitions will be computed again, from a changed input.
	RolledBack()
}

// DAGScheduler is the actor that turns jobs into stages. With no job running, its tables of
// jobs and stages are empty, and it remembers only where map outputs and cached partitions
// are.
type DAGScheduler struct {
	config  Config
	tracker *MapOutputTracker
	// persisted holds the datasets that tasks cache.
	persisted map[task.RDDID]*persisted

	nextJob   task.JobID
	nextStage task.StageID
	// jobs is keyed by each job's waiter.
	jobs      map[actors.Ref]*job
	stages    map[task.StageID]*stage
	mapStages map[task.ShuffleID]*stage

	// retrying lists the stages that wait for the resubmit timer.
	retrying []*stage
	resubmit *actors.Timer
	// failureEpoch holds, for each holder, the latest epoch in which a fetch from it failed.
	// Map outputs that tasks of that epoch or earlier wrote there are ignored.
	failureEpoch map[holderID]int64
	// decommissioned has the holders that were drained or released, so a failed fetch from
	// them is expected. awaitingRelease lists the idle, draining executors that still hold
	// output of a running job.
	decommissioned  map[holderID]struct{}
	awaitingRelease []task.ExecutorID
	// drainingStores lists the stores of draining workers that still hold output of a running job.
	drainingStores []string
	// evacuations has the draining holders, if there is fallback storage.
	evacuations map[holderID]*evacuation
	// lost has the executors and stores that are gone.
	lost map[holderID]bool
	// rollbacks lists the shuffles that have come out differently. It only grows, so waiters can share it.
	rollbacks []task.ShuffleID
	// ended is why no job can run any more, or nil.
	ended error
}

// New returns the actor.
func New(config Config) *DAGScheduler {
	return &DAGScheduler{
		config: config, tracker: newMapOutputTracker(), persisted: map[task.RDDID]*persisted{},
		jobs: map[actors.Ref]*job{}, stages: map[task.StageID]*stage{}, mapStages: map[task.ShuffleID]*stage{}, lost: map[holderID]bool{},
		failureEpoch: map[holderID]int64{}, decommissioned: map[holderID]struct{}{}, evacuations: map[holderID]*evacuation{},
	}
}

// Receive implements actors.Actor.
func (d *DAGScheduler) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case JobSubmitted:
		d.onJobSubmitted(ctx, m)
	case MapStageSubmitted:
		d.onMapStageSubmitted(ctx, m)
	case JobCancelled:
		d.onJobCancelled(ctx, m)
	case StorageChanged:
		d.onStorageChanged(ctx, m)
	case DecisionMade:
		ctx.Publish(m.Event)
	case RDDReleased:
		d.onRDDReleased(ctx, m)
	case CompletionEvent:
		d.onCompletion(ctx, m)
	case Resubmitted:
		d.onResubmitted(m)
	case TaskSetFailed:
		d.onTaskSetFailed(ctx, m)
	case ExecutorLost:
		d.onExecutorLost(ctx, m)
	case LossExcused:
		d.onLossExcused(ctx, m)
	case ExecutorDraining:
		d.onExecutorDraining(ctx, m)
	case OutputsMoved:
		d.onOutputsMoved(ctx, m)
	case MoveFailed:
		d.endMove(ctx, holderAt(m.From), m.Shuffle, true)
	case StoreLost:
		d.onStoreLost(ctx, m)
	case StoreDraining:
		d.onStoreDraining(ctx, m)
	case ExecutorsIdle:
		d.onExecutorsIdle(ctx, m)
	case ResubmitFailedStages:
		d.resubmitFailedStages(ctx)
	case ApplicationEnded:
		d.onApplicationEnded(ctx, m)
	case CountLeftovers:
		ctx.Reply(d.leftovers())
	}
}

func (d *DAGScheduler) leftovers() Leftovers {
	counts := Leftovers{
		"jobs": len(d.jobs), "stages": len(d.stages), "map stages": len(d.mapStages),
		"stages to retry": len(d.retrying), "draining executors": len(d.awaitingRelease), "draining stores": len(d.drainingStores),
		"evacuations": len(d.evacuations),
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
	return counts
}
