package dagscheduler

import (
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
)

// persisted is a dataset that tasks keep. Its locations are only hints: a task
// that does not find its partition computes it.
type persisted struct {
	storage task.Storage
	at      map[int][]task.ExecutorID
}

func (d *DAGScheduler) onStorageChanged(ctx actors.Context, m StorageChanged) {
	switch kept := d.persisted[m.RDD]; {
	case m.Storage == task.Storage{}:
		if kept != nil {
			delete(d.persisted, m.RDD)
			d.removeBlocks(ctx, blocks.Cache, int64(m.RDD))
		}
	case kept == nil:
		d.persisted[m.RDD] = &persisted{m.Storage, map[int][]task.ExecutorID{}}
	default:
		kept.storage = m.Storage
	}
}

func (d *DAGScheduler) onRDDReleased(ctx actors.Context, m RDDReleased) {
	d.onStorageChanged(ctx, StorageChanged{RDD: m.RDD})
	if d.tracker.shuffles[m.Shuffle] != nil {
		delete(d.tracker.shuffles, m.Shuffle)
		d.removeBlocks(ctx, blocks.Shuffle, int64(m.Shuffle))
	}
}

func (d *DAGScheduler) removeBlocks(ctx actors.Context, kind blocks.Kind, owner int64) {
	ctx.Send(d.config.Driver, executor.RemoveBlocks{Groups: []blocks.Group{{Kind: kind, Owner: owner}}})
}

func (d *DAGScheduler) onCacheChanges(ctx actors.Context, on task.ExecutorID, changes []task.CacheChange) {
	for _, change := range changes {
		kept := d.persisted[change.RDD]
		if kept == nil {
			if change.Cached { // by a task that started before Unpersist
				d.removeBlocks(ctx, blocks.Cache, int64(change.RDD))
			}
			continue
		}
		if kept.forget(change.Partition, on); change.Cached {
			kept.at[change.Partition] = append(kept.at[change.Partition], on)
		}
	}
}

// forget makes a new list, because task sets may hold the old one.
func (p *persisted) forget(partition int, on task.ExecutorID) {
	if i := slices.Index(p.at[partition], on); i >= 0 {
		p.at[partition] = slices.Concat(p.at[partition][:i], p.at[partition][i+1:])
	}
}

func (d *DAGScheduler) forgetCached(on task.ExecutorID) {
	for _, kept := range d.persisted { // in any order: each is changed by itself
		for partition := range kept.at {
			kept.forget(partition, on)
		}
	}
}

// preferences returns nil if nothing in the stage is cached or has hosts.
func (d *DAGScheduler) preferences(root *RDD, partitions []int) []Preference {
	matters := false
	walkNarrow(root, func(r *RDD) bool {
		kept := d.persisted[r.ID]
		matters = matters || r.Hosts != nil || kept != nil && len(kept.at) > 0
		return !matters
	})
	if !matters {
		return nil
	}
	preferred := make([]Preference, len(partitions))
	for i, partition := range partitions {
		preferred[i] = d.preference(root, partition)
	}
	return preferred
}

// preference is where the partition is cached, or else its own hosts, or else
// that of the first narrow parent partition that has one.
func (d *DAGScheduler) preference(root *RDD, partition int) Preference {
	type place struct {
		rdd       *RDD
		partition int
	}
	seen := map[place]bool{}
	for stack := []place{{root, partition}}; len(stack) > 0; {
		p := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[p] {
			continue
		}
		seen[p] = true
		if kept := d.persisted[p.rdd.ID]; kept != nil && len(kept.at[p.partition]) > 0 {
			return Preference{Executors: kept.at[p.partition]}
		}
		if p.rdd.Hosts != nil && len(p.rdd.Hosts[p.partition]) > 0 {
			return Preference{Hosts: p.rdd.Hosts[p.partition]}
		}
		for _, dep := range slices.Backward(p.rdd.Narrow) {
			from, to := p.partition, p.partition+1
			if dep.Needs != nil {
				from, to = dep.Needs(p.partition)
			}
			for i := to - 1; i >= from; i-- {
				stack = append(stack, place{dep.Parent, i})
			}
		}
	}
	return Preference{}
}
