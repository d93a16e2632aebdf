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
	version int
	// at has no empty list.
	at map[int][]task.Location
}

func (d *DAGScheduler) onStorageChanged(ctx actors.Context, m StorageChanged) {
	switch kept := d.persisted[m.RDD]; {
	case m.Storage == task.Storage{}:
		if kept != nil {
			delete(d.persisted, m.RDD)
			d.removeBlocks(ctx, blocks.Cache, int64(m.RDD))
			ctx.Publish(CacheDropped{RDD: m.RDD})
		}
	case kept == nil:
		d.persisted[m.RDD] = &persisted{storage: m.Storage, at: map[int][]task.Location{}}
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

// onCacheChanges returns those that count, and the holder of each last copy that is
// gone. One that is cached where it was thought to be already must have been gone too.
func (d *DAGScheduler) onCacheChanges(ctx actors.Context, on task.Location, effects task.Effects) (news []CachedCopy, gone []task.ExecutorID) {
	for _, miss := range effects.Misses {
		news = append(news, CachedCopy{RDD: miss.RDD, Partition: miss.Partition, Executor: miss.Executor, Gone: true})
		if kept := d.persisted[miss.RDD]; kept != nil && kept.forget(miss.Partition, miss.Executor) {
			gone = append(gone, miss.Executor)
		}
	}
	for _, change := range effects.Cache {
		switch kept := d.persisted[change.RDD]; {
		case kept == nil && change.Cached: // by a task that started before Unpersist
			d.removeBlocks(ctx, blocks.Cache, int64(change.RDD))
		case kept != nil && kept.version == change.Version:
			news = append(news, CachedCopy{change.RDD, change.Partition, on.Executor, !change.Cached, change.Memory, change.Disk})
			if kept.forget(change.Partition, on.Executor) {
				gone = append(gone, on.Executor)
			}
			if change.Cached {
				kept.at[change.Partition] = append(kept.at[change.Partition], on)
			}
		}
	}
	return news, gone
}

// forget reports whether that was the last copy.
func (p *persisted) forget(partition int, on task.ExecutorID) bool {
	before := p.at[partition]
	if p.at[partition] = slices.DeleteFunc(before, func(l task.Location) bool { return l.Executor == on }); len(p.at[partition]) > 0 {
		return false
	}
	delete(p.at, partition)
	return len(before) > 0
}

func (d *DAGScheduler) forgetCached(on task.ExecutorID) (lost int) {
	for _, kept := range d.persisted { // in any order: each is changed by itself
		for partition := range kept.at {
			if kept.forget(partition, on) {
				lost++
			}
		}
	}
	return lost
}

func (d *DAGScheduler) cachedWhole(r *RDD) bool {
	kept := d.persisted[r.ID]
	return kept != nil && len(kept.at) == r.Partitions
}

// describe tells tasks how to keep the dataset, and where others have.
func (p *persisted) describe(dataset *task.Dataset) {
	if dataset.Storage, dataset.Version = p.storage, p.version; len(p.at) == 0 {
		return
	}
	dataset.CachedAt = slices.Repeat([]int{task.Missing}, dataset.Partitions)
	index := map[task.ExecutorID]int{}
	for partition := range dataset.Partitions {
		if at := p.at[partition]; at != nil {
			if _, listed := index[at[0].Executor]; !listed {
				index[at[0].Executor], dataset.Holders = len(dataset.Holders), append(dataset.Holders, at[0])
			}
			dataset.CachedAt[partition] = index[at[0].Executor]
		}
	}
}
