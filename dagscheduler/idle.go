package dagscheduler

import (
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

// holding says what kinds of data an executor holds, which would be lost with it.
type holding struct {
	cache, shuffle bool
	// inUse says that a running job reads some of that data.
	inUse bool
}

// onExecutorsIdle picks the idle executors that can be released. It prefers executors that
// hold nothing, and then takes those whose data has expired and is not in use.
func (d *DAGScheduler) onExecutorsIdle(ctx actors.Context, m ExecutorsIdle) {
	var empty, expired []task.ExecutorID
	held := d.holdings()
	for _, e := range m.Executors {
		switch h := held[e.Executor]; {
		case h == holding{}:
			empty = append(empty, e.Executor)
		case !h.inUse && (!h.cache || e.CacheExpired) && (!h.shuffle || e.ShuffleExpired):
			expired = append(expired, e.Executor)
		}
	}
	spared := slices.Concat(empty, expired)
	spared = spared[:min(len(spared), m.Most)]
	for _, id := range spared[min(len(empty), len(spared)):] {
		// Drop the outputs now, so that a job submitted before ExecutorLost does not read them.
		d.dropOutputsOn(ctx, id)
	}
	ctx.Reply(ExecutorsSpared{Executors: spared})
}

// holdings returns what each executor holds. The result does not depend on the order in which
// it ranges over the maps.
func (d *DAGScheduler) holdings() map[task.ExecutorID]holding {
	held := map[task.ExecutorID]holding{}
	for shuffle, outputs := range d.tracker.shuffles {
		for id := range outputs.holders {
			if id.store == "" {
				held[id.executor] = holding{shuffle: true, inUse: held[id.executor].inUse || d.mapStages[shuffle] != nil}
			}
		}
	}
	read := map[task.RDDID]bool{}
	for _, s := range d.stages {
		walkNarrow(s.rdd, func(r *RDD) bool {
			read[r.ID] = true
			return true
		})
	}
	for rdd, cached := range d.persisted {
		for _, copies := range cached.locations {
			for _, at := range copies {
				h := held[at.Executor]
				held[at.Executor] = holding{cache: true, shuffle: h.shuffle, inUse: h.inUse || read[rdd]}
			}
		}
	}
	return held
}
