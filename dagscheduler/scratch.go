package dagscheduler

import (
	"errors"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
)

// reportStorage tells Config.Disks what a task has left on disks.
func (d *DAGScheduler) reportStorage(m CompletionEvent) {
	if d.config.Disks == nil {
		return
	}
	bytes := m.Metrics.ShuffleWriteBytes + m.Metrics.OutputBytes
	for _, change := range m.Effects.Cache {
		bytes += change.Disk
	}
	d.config.Disks.TaskStored(bytes, m.Failure != nil && m.Failure.DiskFull)
}

func isDiskFull(err error) bool {
	var failure *task.Failure
	return errors.As(err, &failure) && failure.DiskFull
}

// removeWrittenOutputs removes the map output of a job that has filled the disk, which would
// otherwise fail the next jobs too. It keeps what was there before the job, and what other jobs need.
func (d *DAGScheduler) removeWrittenOutputs(ctx actors.Context, j *job) {
	for _, s := range sortedValues(j.stages) {
		if s.shuffle == nil || s.state != removed || s.skipped || s.attempt < 0 {
			continue
		}
		o := d.tracker.outputs(s.shuffle)
		for partition := range o.maps {
			o.drop(partition)
		}
		clear(o.holders)
		d.tracker.epoch++
		d.removeBlocks(ctx, blocks.Shuffle, int64(s.shuffle.ID))
	}
}
