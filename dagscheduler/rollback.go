package dagscheduler

import (
	"errors"
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
)

// A map task that runs again normally writes exactly the same output, so recovery can mix data
// derived from the old output with data derived from the new. A function that ranges over a Go
// map or draws random numbers breaks that: a record may move to or from a reducer that has
// finished. Spark guesses from the operations which stages might do so. Here each map output
// has a fingerprint, and this file rolls back the derived data when a fingerprint changes.

var errInputChanged = errors.New("its input was computed again and came out differently")

// recordInputs marks the shuffles that a new attempt reads, so that a rollback can find what
// was derived from them. If the input of a result stage has changed since its last attempt,
// the results delivered so far are discarded.
func (d *DAGScheduler) recordInputs(ctx actors.Context, s *stage) {
	for _, parent := range s.parents {
		o := d.tracker.outputs(parent.shuffle)
		if o.read = true; s.shuffle != nil {
			o.readers[s.shuffle.ID] = struct{}{}
		}
	}
	if s.shuffle != nil {
		o := d.tracker.outputs(s.shuffle)
		o.beyondReach = append(o.beyondReach, d.reachOfStage(s).cacheOnly...)
		return
	}
	r, version := s.result, d.tracker.inputVersion(s.rdd)
	if r.version == version {
		return
	}
	if len(r.undelivered) < len(r.partitions) {
		for _, j := range s.jobs { // a result stage has exactly one job
			ctx.Send(j.waiter, ResultsDiscarded{})
		}
	}
	r.version, s.firstValidAttempt = version, s.attempt
	for index, partition := range r.partitions {
		r.undelivered[partition] = index
	}
}

// rollBack drops every shuffle that descends from the changed stage's shuffle, and restarts
// the running stages that write them. Results and cached partitions are dropped later, when a
// new attempt checks their version. Until then a running result stage reads only old outputs,
// which are consistent with each other.
func (d *DAGScheduler) rollBack(ctx actors.Context, changed *stage, partition int) {
	ctx.Log().Warn().Msgf("partition %d of stage %d (%s) came out differently the second time, so all that was made from it is made again",
		partition, changed.id, changed.name)
	if d.config.Accumulators != nil {
		d.config.Accumulators.RolledBack()
	}
	d.rollbacks = append(d.rollbacks, changed.shuffle.ID)
	ctx.Publish(ShuffleChanged{Stage: changed.id, Partition: partition})
	for _, id := range d.tracker.invalidate(changed.shuffle.ID) {
		s := d.mapStages[id]
		if s == nil {
			continue
		}
		if s.firstValidAttempt = s.attempt + 1; s.state == running {
			ctx.Send(d.config.Driver, CancelTasks{Stage: s.id, Reason: errInputChanged.Error()})
			d.retryLater(ctx, s, errInputChanged)
		}
	}
}

// invalidate gives the changed shuffle and its descendants a new version. It drops the outputs
// of the descendants, and returns their ids.
func (t *MapOutputTracker) invalidate(changed task.ShuffleID) (descendants []task.ShuffleID) {
	t.epoch++
	t.changes++
	t.listDistantReaders()
	seen := map[task.ShuffleID]bool{}
	for queue := []task.ShuffleID{changed}; len(queue) > 0; queue = queue[1:] {
		id, o := queue[0], t.shuffles[queue[0]]
		if o == nil || seen[id] {
			continue
		}
		if seen[id] = true; id != changed {
			descendants, o.present = append(descendants, id), 0
			clear(o.maps)
			clear(o.holders)
		}
		queue = append(queue, slices.Sorted(maps.Keys(o.readers))...)
		o.version, o.read = o.version+1, false
		clear(o.readers)
	}
	return descendants
}

// dropOutdatedCache drops the cached partitions of each dataset in a stage whose input
// shuffles have changed since it was cached.
func (d *DAGScheduler) dropOutdatedCache(ctx actors.Context, root *RDD) {
	walkNarrow(root, func(r *RDD) bool {
		cached := d.persisted[r.ID]
		if cached == nil || cached.checkedAt == d.tracker.changes {
			return d.tracker.changes > 0
		}
		version := d.tracker.inputVersion(r)
		if version != cached.version && len(cached.locations) > 0 {
			clear(cached.locations)
			d.removeBlocks(ctx, blocks.Cache, int64(r.ID))
			ctx.Publish(CacheDropped{RDD: r.ID, Outdated: true})
		}
		cached.version, cached.checkedAt = version, d.tracker.changes
		return true
	})
}
