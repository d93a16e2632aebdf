package blocks

import (
	"encoding/binary"
	"io"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rpcenv"
)

const serviceName = "blocks"

// request asks for the same segment of several blocks of a group. The response has each frame
// as a uvarint length and its bytes, and a zero length after each block.
type request struct {
	Group   Group
	Parts   []int64
	Segment int
	// Skip is how many frames of the first block an earlier try delivered.
	Skip int
	// Compress asks for the response to pass through a compressor.
	Compress bool
	// Further is how many of the following segments are read too, as if they were one with the first.
	Further int
}

func (m *Manager) serve(encoded []byte) (rpcenv.Stream, error) {
	r, err := codec.Unmarshal[request](encoded)
	var stream rpcenv.Stream = &response{store: m.Store, request: r}
	if r.Compress {
		stream = &compressor{Stream: stream}
	}
	return stream, err
}

// response is the stream that answers a request.
type response struct {
	store *Store
	request
	open Frames
	// large is the rest of a frame that is being sent in pieces, or nil.
	large *largeFrame
	// err is returned only after the frames before it have been sent, so that the reader
	// blames the right block.
	err error
}

// Next packs small frames together, since a shuffle may have millions of them.
func (a *response) Next() (chunk []byte, _ error) {
	for a.err == nil && len(chunk) < FrameSize/2 {
		var frame []byte
		if a.large != nil {
			if chunk, a.err = a.large.appendPiece(chunk); a.large.left == 0 {
				a.large = nil
			}
		} else if a.large = a.startLargeFrame(); a.large != nil {
			chunk = binary.AppendUvarint(chunk, uint64(a.large.left))
		} else if frame, a.err = a.nextFrame(); a.err == nil {
			chunk = append(binary.AppendUvarint(chunk, uint64(len(frame))), frame...)
		}
	}
	if len(chunk) > 0 {
		return chunk, nil
	}
	return nil, a.err
}

// openBlock opens the current block, unless it is open.
func (a *response) openBlock() (err error) {
	if len(a.Parts) == 0 {
		return io.EOF
	}
	if a.open == nil {
		a.open, err = a.store.frames(ID{a.Group, a.Parts[0]}, a.Segment, a.Further, a.Skip)
	}
	return err
}

// startLargeFrame returns nil unless the next frame is large, and in a file. It leaves a failure for nextFrame to report.
func (a *response) startLargeFrame() *largeFrame {
	if a.openBlock() != nil {
		return nil
	}
	if stored, ok := a.open.(*Segment); ok {
		return stored.takeLargeFrame()
	}
	return nil
}

// nextFrame returns an empty frame at the end of each block.
func (a *response) nextFrame() (frame []byte, err error) {
	if err := a.openBlock(); err != nil {
		return nil, err
	}
	if frame, err = a.open.Next(); isEnd(err) {
		a.open.Close()
		a.open, a.Parts, a.Skip = nil, a.Parts[1:], 0
		return nil, nil
	}
	return frame, err
}

func (a *response) Close() error {
	if a.open != nil {
		a.open.Close()
	}
	return nil
}
