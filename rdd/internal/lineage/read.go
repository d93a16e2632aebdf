package lineage

import (
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/caching"
	"github.com/vonk/vonk/rdd/internal/checkpoint"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/readonly"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Read is how every task reads a partition: from the cache, from a checkpoint, or by computing it.
func (d *Dataset) Read(t *executor.Task, partition int, out records.Consumer) {
	out = d.counted(t, out)
	if !d.Graph.Settings.CheckReadOnly {
		d.readThroughCache(t, partition, out)
		return
	}
	readonly.InStep(t, d.Name(), d.Type.Untyped(out), func(out records.Consumer) { d.readThroughCache(t, partition, out) })
}

func (d *Dataset) readThroughCache(t *executor.Task, partition int, out records.Consumer) {
	if t.Dataset(d.ID).Storage == (task.Storage{}) {
		d.readUncached(t, partition, out)
		return
	}
	cached := caching.Partition{
		Task: t, RDD: d.ID, Number: partition, Type: d.Type,
		Compute: func(out records.Consumer) { d.readUncached(t, partition, out) },
	}
	if d.Graph.Settings.CheckReadOnly {
		cached.WatchAs = d.Name()
	}
	cached.Read(out)
}

func (d *Dataset) readUncached(t *executor.Task, partition int, out records.Consumer) {
	planned := t.Dataset(d.ID)
	folder := planned.Checkpoint
	if folder == "" {
		if planned.CacheOnly {
			t.Abort(&task.Failure{Kind: task.FetchFailed, Message: "a cached partition is gone, and computing it goes back to " + d.Name(), Fetch: &task.FetchFailure{}})
		}
		d.Compute(t, partition, out)
		return
	}
	path, err := store.Parse(folder)
	t.Check(err)
	d.Type.Decode(t, func(yield func([]byte) bool) {
		for frame, err := range checkpoint.Frames(t, path.Join(output.PartName(partition, d.Partitions(t)))) {
			t.Check(err)
			if t.Metrics.InputBytes += int64(len(frame)); !yield(frame) {
				return
			}
		}
	}, &t.Metrics.InputRecords, out)
}

// ReadShuffle reads a partition from the map outputs of the dataset's shuffle.
func (d *Dataset) ReadShuffle(t *executor.Task, partition int, out records.Consumer) {
	d.Type.Decode(t, d.ShuffleFrames(t, partition), &t.Metrics.ShuffleReadRecords, out)
}

// Partitions returns the number of partitions, in a task.
func (d *Dataset) Partitions(t *executor.Task) int { return t.Dataset(d.ID).Partitions }

// Seq returns a partition as typed code reads it. Each loop over the result reads the partition again.
//
//go:noinline
func Seq[T any](d *Dataset, t *executor.Task, partition int) iter.Seq[T] {
	return func(yield func(T) bool) { d.Read(t, partition, records.ByValue(yield)) }
}
