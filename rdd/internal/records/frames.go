package records

import (
	"io"

	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
)

// Frames returns count records as the frames of a block. Each frame is encoded when it is asked for.
func Frames(c Codec, count int, at func(i int) Pointer) blocks.Frames {
	return &frames{codec: c, count: count, at: at}
}

type frames struct {
	codec       Codec
	at          func(int) Pointer
	next, count int
	encoder     codec.Writer
}

func (*frames) Close() {}

func (f *frames) Next() ([]byte, error) {
	w := &f.encoder
	if f.next == f.count && w.Err == nil {
		return nil, io.EOF
	}
	// The caller may keep a frame, so each frame gets a buffer of its own.
	for w.Buf = make([]byte, 0, min(cap(w.Buf), 2*blocks.FrameSize)); f.next < f.count && len(w.Buf) < blocks.FrameSize && w.Err == nil; f.next++ {
		f.codec.Encode(w, f.at(f.next))
	}
	return w.Buf, w.Err
}
