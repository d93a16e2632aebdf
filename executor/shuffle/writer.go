package shuffle

import (
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
)

const minFrame = 1 << 10

// Writer encodes records into the segments of one block. It holds one
// unfinished frame for each segment, and nothing else.
type Writer[T any] struct {
	task      *executor.Task
	codec     codec.Codec[T]
	block     *blocks.Writer
	frames    [][]byte
	frameSize int
	encoder   codec.Writer
	records   int64
}

// NewWriter starts a block. It is discarded unless Commit is called.
func NewWriter[T any](t *executor.Task, c codec.Codec[T], id blocks.ID, segments int) *Writer[T] {
	block := t.Blocks.Create(id, segments)
	t.Defer(block.Abort)
	return &Writer[T]{
		task: t, codec: c, block: block, frames: make([][]byte, segments),
		// A little under the ideal, so that the record that fills a frame does not
		// push it into the allocator's next size.
		frameSize: int(min(max(t.Memory.Share()/8/int64(segments), minFrame), blocks.FrameSize-minFrame)),
	}
}

// WriteMapOutput has fill write the task's map output, a segment for each reducer.
func WriteMapOutput[T any](t *executor.Task, c codec.Codec[T], fill func(*Writer[T])) {
	w := NewWriter(t, c, blocks.ID{Group: Blocks(t.Plan().Shuffle), Part: int64(t.ID)}, t.Plan().Reducers)
	fill(w)
	t.Metrics.ShuffleWriteBytes += w.Commit()
	t.Metrics.ShuffleWriteRecords += w.records
}

// Segments returns how many segments the block has.
func (w *Writer[T]) Segments() int { return len(w.frames) }

// Write adds a record, which should be on the heap already, to a segment.
func (w *Writer[T]) Write(segment int, record *T) {
	w.encoder.Buf = w.frames[segment]
	w.codec.Encode(&w.encoder, record)
	w.frames[segment] = w.encoder.Buf
	if w.records++; len(w.encoder.Buf) >= w.frameSize || w.encoder.Err != nil {
		w.seal(segment)
	}
}

func (w *Writer[T]) seal(segment int) {
	w.task.Check(executor.Hopeless(w.encoder.Err))
	w.task.Check(w.block.Append(segment, w.frames[segment]))
	if w.frames[segment] = w.frames[segment][:0]; cap(w.frames[segment]) > 2*w.frameSize {
		w.frames[segment] = nil // one large record must not cost its size for each segment
	}
}

// Commit finishes the block and returns its size.
func (w *Writer[T]) Commit() int64 {
	w.task.CheckFailed()
	w.task.CheckKilled()
	for segment := range w.frames {
		w.seal(segment)
	}
	w.frames = nil
	w.task.Check(w.block.Commit())
	return w.block.Size()
}
