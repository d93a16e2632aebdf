package dagscheduler

import (
	"fmt"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

// onFetchFailed drops the map outputs that are now suspect, and retries the reading stage. The
// failure counts towards MaxConsecutiveAttempts, unless the output's holder is lost, or the
// scheduler brought it about by releasing the holder or by relying on a cache.
func (d *DAGScheduler) onFetchFailed(ctx actors.Context, s *stage, m CompletionEvent) {
	if m.StageAttempt != s.attempt {
		return
	}
	expected := false
	if fetch := m.Failure.Fetch; fetch != nil && fetch.Holder != nil {
		d.dropAfterFetchFailure(ctx, holderAt(*fetch.Holder), m.Epoch)
		d.tracker.unregister(fetch)
		if _, expected = d.decommissioned[holderAt(*fetch.Holder)]; expected {
			d.releaseDrained(ctx)
		}
	} else if fetch != nil {
		// The map output never had a location. Its stage was not run, because the task was
		// expected to find a cached partition.
		expected, s.needsAllParents = !s.needsAllParents, true
	}
	if s.state != running { // an earlier failure has ended this attempt already
		return
	}
	if err := d.countFailedFetch(s, m, expected); err != nil {
		d.abortStage(ctx, s, err)
		return
	}
	d.retryLater(ctx, s, m.Failure)
}

func (d *DAGScheduler) retryLater(ctx actors.Context, s *stage, why error) {
	ctx.Log().Info().Msgf("stage %d will run again: %v", s.id, why)
	d.endAttempt(ctx, s, why)
	s.state = retrying
	d.retrying = append(d.retrying, s)
	if !d.resubmit.Pending() {
		d.resubmit = ctx.After(resubmitDelay, ResubmitFailedStages{})
	}
}

// resubmitFailedStages submits only the stages whose tasks failed. submitStage then finds
// their missing parents, as it does for a first attempt.
func (d *DAGScheduler) resubmitFailedStages(ctx actors.Context) {
	stages := d.retrying
	d.retrying = nil
	for _, s := range stages {
		if s.state == retrying {
			s.state = idle
			d.submitStage(ctx, s)
		}
	}
}

// onExecutorLost drops the outputs that the executor held, but resubmits nothing: an output is recomputed
// when a stage needs it. The executor's failure epoch can be deleted, because its id is never
// reused and the DriverEndpoint reports nothing more from it.
func (d *DAGScheduler) onExecutorLost(ctx actors.Context, m ExecutorLost) {
	d.lost[holderID{executor: m.Executor}] = true
	delete(d.evacuations, holderID{executor: m.Executor})
	d.dropOutputsOn(ctx, m.Executor)
	if delete(d.failureEpoch, holderID{executor: m.Executor}); m.Released {
		// A task with an older plan may still fetch from the executor. That failure must not count.
		d.decommissioned[holderID{executor: m.Executor}] = struct{}{}
	}
	d.awaitingRelease = slices.DeleteFunc(d.awaitingRelease, func(id task.ExecutorID) bool { return id == m.Executor })
}

func (d *DAGScheduler) dropOutputsOn(ctx actors.Context, on task.ExecutorID) {
	lost := OutputsLost{Executor: on, MapOutputs: d.tracker.unregisterHolder(holderID{executor: on})[on], CachedPartitions: d.dropCachedOn(on)}
	if lost.MapOutputs+lost.CachedPartitions > 0 {
		ctx.Publish(lost)
	}
}

// dropHeldBy drops all that an executor or a store holds.
func (d *DAGScheduler) dropHeldBy(ctx actors.Context, id holderID) {
	if id.store == "" {
		d.dropOutputsOn(ctx, id.executor)
	} else {
		d.dropStore(ctx, id.store)
	}
}

func (d *DAGScheduler) onExecutorDraining(ctx actors.Context, m ExecutorDraining) {
	d.evacuate(ctx, holderID{executor: m.Executor})
	d.evacuateStoreOf(ctx, m)
	if d.decommissioned[holderID{executor: m.Executor}] = struct{}{}; m.Idle && !slices.Contains(d.awaitingRelease, m.Executor) {
		d.awaitingRelease = append(d.awaitingRelease, m.Executor)
		d.releaseDrained(ctx)
	}
}

// releaseDrained releases the idle, draining executors and stores that hold no map output of a running job.
func (d *DAGScheduler) releaseDrained(ctx actors.Context) {
	d.releaseDrainedStores(ctx)
	d.awaitingRelease = slices.DeleteFunc(d.awaitingRelease, func(id task.ExecutorID) bool {
		if d.needed(holderID{executor: id}) {
			return false
		}
		// Drop the outputs now, so that a job submitted before ExecutorLost does not read them.
		d.dropOutputsOn(ctx, id)
		ctx.Send(d.config.Driver, ExecutorUnneeded{Executor: id})
		return true
	})
}

// dropAfterFetchFailure drops all that a holder has, because one failed fetch
// usually means that its other outputs are gone too. It acts once for each epoch. A later
// failure from the same or an older epoch is ignored, or it would drop the outputs that the
// holder has gained since.
func (d *DAGScheduler) dropAfterFetchFailure(ctx actors.Context, id holderID, epoch int64) {
	if last, known := d.failureEpoch[id]; !known || epoch > last {
		d.failureEpoch[id] = epoch
		d.dropHeldBy(ctx, id)
	}
}

func (d *DAGScheduler) onTaskSetFailed(ctx actors.Context, m TaskSetFailed) {
	if s := d.stages[m.Set.Stage]; s != nil && s.isRunning(m.Set.Attempt) {
		d.abortStage(ctx, s, m.Err)
	}
}

// abortStage fails every job that needs the stage.
func (d *DAGScheduler) abortStage(ctx actors.Context, s *stage, cause error) {
	err := fmt.Errorf("stage %d (%s): %w", s.id, s.name, cause)
	for _, j := range sortedValues(s.jobs) {
		d.endJob(ctx, j, err)
	}
}
