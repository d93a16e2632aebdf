package lineage

import (
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/executor/task"
)

// ShuffleFrames returns the encoded records that a partition reads from the dataset's shuffle.
func (d *Dataset) ShuffleFrames(t *executor.Task, partition int) iter.Seq[[]byte] {
	frames, slice := shuffle.Frames(t, d.ShuffleID(), partition), t.Slice(d.ShuffleID(), partition)
	if slice.FromByte == 0 && slice.ToByte == task.LastByte {
		return frames
	}
	return func(yield func([]byte) bool) {
		var start int64
		for frame := range frames {
			if start >= slice.ToByte {
				return
			}
			from, to := d.recordAtOrAfter(t, frame, slice.FromByte-start), d.recordAtOrAfter(t, frame, slice.ToByte-start)
			if start += int64(len(frame)); from < to && !yield(frame[from:to]) {
				return
			}
		}
	}
}

// recordAtOrAfter returns where the first record of a frame starts that does not start before offset.
// So a record belongs to the same slice wherever the frames were cut.
func (d *Dataset) recordAtOrAfter(t *executor.Task, frame []byte, offset int64) int {
	if offset <= 0 {
		return 0
	} else if offset >= int64(len(frame)) {
		return len(frame)
	}
	c, r, record := d.Type.CodecIn(t), codec.NewReader(frame), d.Type.New()
	for int64(len(frame)-r.Len()) < offset {
		c.Decode(r, record)
		t.Check(executor.Hopeless(r.Err))
	}
	return len(frame) - r.Len()
}
