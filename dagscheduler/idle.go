package dagscheduler

import (
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

// holding is what would be lost with an executor.
type holding struct {
	cache, shuffle bool
	// inUse says that a running job reads some of it.
	inUse bool
}

// onExecutorsIdle first spares those that hold nothing.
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
		d.forgetOutputs(ctx, id) // a job that comes before ExecutorLost must not be sent there
	}
	ctx.Reply(ExecutorsSpared{Executors: spared})
}

// holdings goes through its maps in any order: the outcome is the same.
func (d *DAGScheduler) holdings() map[task.ExecutorID]holding {
	held := map[task.ExecutorID]holding{}
	for shuffle, outputs := range d.tracker.shuffles {
		for id := range outputs.holders {
			held[id] = holding{shuffle: true, inUse: held[id].inUse || d.mapStages[shuffle] != nil}
		}
	}
	read := map[task.RDDID]bool{}
	for _, s := range d.stages {
		walkNarrow(s.rdd, func(r *RDD) bool {
			read[r.ID] = true
			return true
		})
	}
	for rdd, kept := range d.persisted {
		for _, copies := range kept.at {
			for _, at := range copies {
				h := held[at.Executor]
				held[at.Executor] = holding{cache: true, shuffle: h.shuffle, inUse: h.inUse || read[rdd]}
			}
		}
	}
	return held
}
