package dagscheduler

import (
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
)

// persisted is the scheduler's record of a dataset that tasks cache. The locations are only
// hints: a task that does not find its partition computes it.
type persisted struct {
	storage task.Storage
	// checkedAt is what the tracker's count of changes was when version was last worked out.
	version, checkedAt int
	// locations lists the executors that cache each partition. A partition that no executor
	// caches has no entry.
	locations map[int][]task.Location
	// earlierLosses has task.CacheChange.EarlierLosses for the newest copy that each executor has reported.
	// It stays nil until a fault empties a cache.
	earlierLosses map[copyID]int
}

type copyID struct {
	partition int
	executor  task.ExecutorID
}

func (d *DAGScheduler) onStorageChanged(ctx actors.Context, m StorageChanged) {
	switch cached := d.persisted[m.RDD]; {
	case m.Storage == task.Storage{}:
		if cached != nil {
			delete(d.persisted, m.RDD)
			d.removeBlocks(ctx, blocks.Cache, int64(m.RDD))
			ctx.Publish(CacheDropped{RDD: m.RDD})
		}
	case cached == nil:
		d.persisted[m.RDD] = &persisted{storage: m.Storage, locations: map[int][]task.Location{}}
	default:
		cached.storage = m.Storage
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

// onCacheChanges applies the cache changes and misses that a task reported. It returns the
// changes to publish, and the former holder of each partition that lost its last copy. An
// executor may report a copy more than once, which is no loss.
func (d *DAGScheduler) onCacheChanges(ctx actors.Context, on task.Location, effects task.Effects) (changes []CachedCopy, gone []task.ExecutorID) {
	for _, miss := range effects.Misses {
		missed := CachedCopy{RDD: miss.RDD, Partition: miss.Partition, Executor: miss.Executor, Gone: true}
		if cached := d.persisted[miss.RDD]; cached != nil && cached.removeCopy(miss.Partition, miss.Executor) {
			gone, missed.Absent, missed.Unreachable = append(gone, miss.Executor), !miss.Unreachable, miss.Unreachable
			missed.EarlierLosses = cached.earlierLosses[copyID{miss.Partition, miss.Executor}]
		}
		changes = append(changes, missed)
	}
	for _, change := range effects.Cache {
		switch cached := d.persisted[change.RDD]; {
		case cached == nil && change.Cached: // the task started before Unpersist
			d.removeBlocks(ctx, blocks.Cache, int64(change.RDD))
		case cached != nil && cached.version == change.Version:
			changed := CachedCopy{RDD: change.RDD, Partition: change.Partition, Executor: on.Executor, Gone: !change.Cached, Memory: change.Memory, Disk: change.Disk}
			before := cached.noteLosses(copyID{change.Partition, on.Executor}, change.EarlierLosses)
			isNewCopy := change.EarlierLosses > before
			if wasLast := cached.removeCopy(change.Partition, on.Executor); wasLast && (isNewCopy || !change.Cached) {
				gone, changed.Absent, changed.EarlierLosses = append(gone, on.Executor), isNewCopy, before
			}
			changes = append(changes, changed)
			if change.Cached {
				cached.locations[change.Partition] = append(cached.locations[change.Partition], on)
			}
		}
	}
	return changes, gone
}

// noteLosses returns the count that was known before. A slow task may report an older copy after a newer one.
func (p *persisted) noteLosses(id copyID, earlierLosses int) (before int) {
	if before = p.earlierLosses[id]; earlierLosses > before {
		if p.earlierLosses == nil {
			p.earlierLosses = map[copyID]int{}
		}
		p.earlierLosses[id] = earlierLosses
	}
	return before
}

// removeCopy forgets an executor's copy of a partition, and reports whether it was the last copy.
func (p *persisted) removeCopy(partition int, on task.ExecutorID) bool {
	before := p.locations[partition]
	if p.locations[partition] = slices.DeleteFunc(before, func(l task.Location) bool { return l.Executor == on }); len(p.locations[partition]) > 0 {
		return false
	}
	delete(p.locations, partition)
	return len(before) > 0
}

func (d *DAGScheduler) dropCachedOn(on task.ExecutorID) (lost int) {
	for _, cached := range d.persisted { // the order does not matter: the datasets are independent
		for partition := range cached.locations {
			if cached.removeCopy(partition, on) {
				lost++
			}
		}
	}
	return lost
}

func (d *DAGScheduler) fullyCached(r *RDD) bool {
	cached := d.persisted[r.ID]
	return cached != nil && len(cached.locations) == r.Partitions
}

// describe adds to a plan's dataset how tasks should cache it, and where its partitions are
// cached already.
func (p *persisted) describe(dataset *task.Dataset) {
	if dataset.Storage, dataset.Version = p.storage, p.version; len(p.locations) == 0 {
		return
	}
	dataset.CachedAt = slices.Repeat([]int{task.Missing}, dataset.Partitions)
	index := map[task.ExecutorID]int{}
	for partition := range dataset.Partitions {
		if at := p.locations[partition]; at != nil {
			if _, listed := index[at[0].Executor]; !listed {
				index[at[0].Executor], dataset.Holders = len(dataset.Holders), append(dataset.Holders, at[0])
			}
			dataset.CachedAt[partition] = index[at[0].Executor]
		}
	}
}
