package dagscheduler

import (
	"errors"
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
)

// A map task that runs again normally writes the very same output, so recovery
// can mix what was made from the old with what is made from the new. A function
// that ranges over a Go map or draws random numbers breaks that: a record may move
// to a reducer that has finished, or away from one. Spark guesses from the
// operations which stages might do so. Here each output has a fingerprint, and
// this file is what happens when one turns out different.

var errInputChanged = errors.New("its input was computed again and came out differently")

// noteInputs records what a new attempt is about to read.
func (d *DAGScheduler) noteInputs(ctx actors.Context, s *stage) {
	version := 0
	for _, parent := range s.parents {
		o := d.tracker.outputs(parent.shuffle)
		if o.read, version = true, version+o.version; s.shuffle != nil {
			o.readers[s.shuffle.ID] = struct{}{}
		}
	}
	r := s.result
	if r == nil || r.version == version {
		return
	}
	if len(r.undelivered) < len(r.partitions) {
		for _, j := range s.jobs { // there is only one
			ctx.Send(j.waiter, ResultsDiscarded{})
		}
	}
	r.version, s.firstValid = version, s.attempt
	for index, partition := range r.partitions {
		r.undelivered[partition] = index
	}
}

// rollBack drops every shuffle that descends from a stage's. Results and cached
// partitions go when a stage next looks at their version: until then, a running
// result stage reads only old outputs, which fit together.
func (d *DAGScheduler) rollBack(ctx actors.Context, changed *stage, partition int) {
	ctx.Log().Warn().Msgf("partition %d of stage %d (%s) came out differently the second time, so all that was made from it is made again",
		partition, changed.id, changed.name)
	ctx.Publish(ShuffleChanged{Stage: changed.id, Partition: partition})
	for _, id := range d.tracker.invalidate(changed.shuffle.ID) {
		s := d.mapStages[id]
		if s == nil {
			continue
		}
		if s.firstValid = s.attempt + 1; s.state == running {
			ctx.Send(d.config.Driver, CancelTasks{Stage: s.id, Reason: errInputChanged.Error()})
			d.retryLater(ctx, s, errInputChanged)
		}
	}
}

// invalidate gives a shuffle a new version, and empties its descendants, which it returns.
func (t *MapOutputTracker) invalidate(changed task.ShuffleID) (descendants []task.ShuffleID) {
	t.epoch++
	t.anyChanged = true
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

// dropOutdatedCache checks the persisted datasets of a stage.
func (d *DAGScheduler) dropOutdatedCache(ctx actors.Context, root *RDD) {
	walkNarrow(root, func(r *RDD) bool {
		kept := d.persisted[r.ID]
		if kept == nil || !d.tracker.anyChanged {
			return d.tracker.anyChanged
		}
		version := 0
		for _, shuffle := range shufflesRead(r) {
			version += d.tracker.outputs(shuffle).version
		}
		if version != kept.version && len(kept.at) > 0 {
			clear(kept.at)
			d.removeBlocks(ctx, blocks.Cache, int64(r.ID))
			ctx.Publish(CacheDropped{RDD: r.ID, Outdated: true})
		}
		kept.version = version
		return true
	})
}
