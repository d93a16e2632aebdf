package shuffle

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/zeebo/xxh3"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

const (
	minFrame = 1 << 10
	// A frame of more than largeFrame bytes holds a single record.
	largeFrame = 2 * blocks.FrameSize
)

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
	// onFrame, if set, sees each finished frame.
	onFrame func(segment int, frame []byte)
}

// NewWriter starts a block. It is discarded unless Commit is called.
func NewWriter[T any](t *executor.Task, c codec.Codec[T], id blocks.ID, segments int) *Writer[T] {
	block := t.Blocks.Create(id, segments)
	t.Defer(block.Abort)
	return &Writer[T]{
		task: t, codec: c, block: block, frames: make([][]byte, segments),
		// A little under the ideal, so that the record that fills a frame does not
		// push the frame into the allocator's next size class.
		frameSize: int(min(max(t.Memory.Share()/8/int64(segments), minFrame), blocks.FrameSize-minFrame)),
	}
}

// WriteMapOutput has fill write the task's map output, a segment for each reducer.
func WriteMapOutput[T any](t *executor.Task, c codec.Codec[T], fill func(*Writer[T])) {
	w := NewWriter(t, c, blocks.ID{Group: Blocks(t.Plan().Shuffle), Part: int64(t.ID)}, t.Plan().Reducers)
	segments := make([]segmentSummary, w.Segments())
	w.onFrame = func(i int, frame []byte) {
		s := &segments[i]
		s.size, s.sum = s.size+int64(len(frame)), crc32.Update(s.sum, castagnoli, frame)
	}
	fill(w)
	t.Metrics.ShuffleWriteBytes += w.Commit()
	t.Metrics.ShuffleWriteRecords += w.records
	t.Output = summarize(segments, t.Plan().WantSizes)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// segmentSummary does not depend on where frames were cut.
type segmentSummary struct {
	size int64
	sum  uint32
}

func summarize(segments []segmentSummary, withSizes bool) (output task.Result) {
	sums := make([]byte, 0, 8*len(segments))
	for _, s := range segments {
		if sums = binary.LittleEndian.AppendUint64(sums, uint64(s.size)<<32|uint64(s.sum)); withSizes {
			output.Sizes = append(output.Sizes, task.SizeClass(s.size))
		}
	}
	output.Fingerprint = xxh3.Hash(sums) | 1
	return output
}

// Segments returns how many segments the block has.
func (w *Writer[T]) Segments() int { return len(w.frames) }

// Write adds a record, which should be on the heap already, to a segment.
func (w *Writer[T]) Write(segment int, record *T) {
	frame := w.frames[segment]
	w.encoder.Buf = frame
	w.codec.Encode(&w.encoder, record)
	w.frames[segment] = w.encoder.Buf
	if w.records++; len(w.encoder.Buf) >= w.frameSize || w.encoder.Err != nil {
		w.endFrameAt(segment, len(frame))
	}
}

// endFrameAt ends a frame whose last record starts at last. A record that could fill a frame gets its
// own, so that no reader has to keep the record for the sake of smaller ones.
func (w *Writer[T]) endFrameAt(segment, last int) {
	w.task.Check(executor.Hopeless(w.encoder.Err))
	frame := w.frames[segment]
	if len(frame)-last > w.frameSize {
		w.appendFrame(segment, frame[:last])
		w.appendFrame(segment, frame[last:])
	} else {
		w.appendFrame(segment, frame)
	}
	if w.frames[segment] = frame[:0]; cap(frame) > 2*w.frameSize {
		w.frames[segment], w.encoder.Buf = nil, nil // one large record must not cost its size for each segment
	}
}

func (w *Writer[T]) endFrame(segment int) { w.endFrameAt(segment, 0) }

func (w *Writer[T]) appendFrame(segment int, frame []byte) {
	if w.task.Check(w.block.Append(segment, frame)); w.onFrame != nil && len(frame) > 0 {
		w.onFrame(segment, frame)
	}
}

// Commit finishes the block and returns its size.
func (w *Writer[T]) Commit() int64 {
	w.task.CheckFailed()
	w.task.CheckKilled()
	for segment := range w.frames {
		w.endFrame(segment)
	}
	w.frames = nil
	w.task.Check(w.block.Commit())
	return w.block.Size()
}
