package shuffle

import (
	"errors"
	"fmt"
	"io"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
)

// cursor reads a spill one value at a time, from any frame on. Many cursors can share a segment.
type cursor struct {
	task    *executor.Task
	segment *blocks.Segment
	decoder codec.Reader
	// nextFrame is the number of the frame after the decoder's, and frameSize is the length of the decoder's.
	nextFrame, frameSize int
}

// seek moves to an offset in a frame. It reports false if there is no such frame.
func (c *cursor) seek(frame, offset int) bool {
	data, err := c.segment.Frame(frame)
	if errors.Is(err, io.EOF) {
		return false
	}
	checkScratch(c.task, err)
	c.decoder.Reset(data[offset:])
	c.nextFrame, c.frameSize = frame+1, len(data)
	c.task.Buffered += int64(len(data))
	return true
}

// next decodes a value, and reports false at the end of the segment.
func (c *cursor) next(values codec.Codec[untyped], into *untyped) bool {
	if !c.decoder.More() && !c.seek(c.nextFrame, 0) {
		return false
	}
	before := c.decoder.Allocated
	if values.Decode(&c.decoder, into); c.decoder.Err != nil {
		c.task.Check(executor.Hopeless(c.decoder.Err))
	}
	c.task.Buffered += int64(c.decoder.Allocated - before)
	if !c.decoder.More() {
		c.decoder.Reset(nil) // a cursor that waits must not keep a large record's frame alive
	}
	return true
}

// mustNext is next for a value that is known to be there.
func (c *cursor) mustNext(values codec.Codec[untyped], into *untyped) {
	if !c.next(values, into) {
		checkScratch(c.task, io.ErrUnexpectedEOF)
	}
}

func checkScratch(t *executor.Task, err error) {
	if err != nil {
		t.Check(fmt.Errorf("reading scratch data: %w", err))
	}
}
