package blocks

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rpcenv"
)

const (
	relayService = "block-relay"
	// keepAlive is how often a node tells its children that it is waiting for its own parent. So only
	// the children of a silent node time out, and the rest of the tree stays in place. It is well
	// below the shortest network.timeout.
	keepAlive = 100 * time.Millisecond
)

// relayRequest asks for a shared block, from frame Next on.
type relayRequest struct {
	Block ID
	Next  int
	// Place is the asker's place in the tree.
	Place int
}

// Each item of the response starts with a header: a length u32, and a delay u64. The length is
// that of the frame which follows, or one of two marks.
//
// The delay is how many nanoseconds from now the frame reaches the sender, which is zero on a
// real network. A simulation runs a parent's whole transfer at one instant, and the delay keeps a
// child from getting a frame before its parent has.
const (
	relayHeaderSize = 12
	waitingMark     = 0
	endMark         = 1<<32 - 1
)

func relayHeader(length uint32, delay time.Duration) []byte {
	return order.AppendUint64(order.AppendUint32(make([]byte, 0, relayHeaderSize), length), uint64(delay))
}

// relay is the stream that answers a relayRequest. Each frame is a chunk of its own, so it is
// never copied, and all the executors of a simulation share its memory.
type relay struct {
	manager *Manager
	request relayRequest
	// transfer is nil at the origin. stored is nil until the block is read from the store.
	transfer *transfer
	stored   Frames
	// announced is the frame whose header was the last chunk.
	announced []byte
	hasEnded  bool
}

func (m *Manager) serveRelay(encoded []byte) (rpcenv.Stream, error) {
	r, err := codec.Unmarshal[relayRequest](encoded)
	if err == nil && r.Next < 0 {
		err = errors.New("the request asks for a negative frame")
	}
	return &relay{manager: m, request: r, transfer: m.shares.transferOf(r.Block)}, err
}

func (r *relay) Next() (chunk []byte, _ error) {
	if chunk, r.announced = r.announced, nil; chunk != nil {
		return chunk, nil
	} else if r.hasEnded {
		return nil, io.EOF
	}
	frame, err := r.nextFrame()
	switch r.hasEnded = isEnd(err); {
	case r.hasEnded:
		return relayHeader(endMark, 0), nil
	case err != nil:
		return nil, err
	case frame == nil:
		return relayHeader(waitingMark, 0), nil
	}
	var delay time.Duration
	if r.transfer != nil {
		delay = r.manager.timeUntil(r.transfer.arrival(r.request.Next))
	}
	r.request.Next++
	r.announced = frame
	return relayHeader(uint32(len(frame)), delay), nil
}

// nextFrame returns no frame and no error if none has arrived for keepAlive.
func (r *relay) nextFrame() (_ []byte, err error) {
	for r.stored == nil && r.transfer != nil {
		frame, grown, err := r.transfer.frame(r.request.Next, r.request.Place)
		if frame != nil || err != nil {
			return frame, err
		} else if grown == nil {
			break
		}
		select {
		case <-grown:
		case <-time.After(keepAlive):
			return nil, nil
		}
	}
	if r.stored == nil {
		if r.stored, err = r.manager.frames(r.request.Block, 0, 0, r.request.Next); err != nil {
			return nil, err
		}
	}
	return r.stored.Next()
}

func (r *relay) Close() error {
	if r.stored != nil {
		r.stored.Close()
	}
	return nil
}

// copyFrom adds to a transfer all the frames that it lacks, from the node at address.
func (m *Manager) copyFrom(ctx context.Context, address string, t *transfer) error {
	request, err := codec.Marshal(relayRequest{Block: t.id, Next: t.count(), Place: t.place})
	if err != nil {
		return err
	}
	node, service := m.route(address, relayService)
	stream, err := m.env.Open(ctx, node, service, request)
	if err != nil {
		return err
	}
	defer stream.Close()
	for chunks := (chunkReader{stream: stream}); ; {
		header, err := chunks.take(relayHeaderSize)
		if err != nil {
			return err
		}
		length := order.Uint32(header)
		if length == endMark {
			return nil
		} else if length == waitingMark {
			continue
		}
		spendUntil(ctx, time.Duration(order.Uint64(header[4:])))
		frame, err := chunks.take(int(length))
		if err == nil {
			err = t.add(frame, m.clockOf(ctx))
		}
		if err != nil {
			return err
		}
	}
}

// chunkReader reads a stream in pieces of given lengths. It copies only a piece that spans chunks.
type chunkReader struct {
	stream rpcenv.Stream
	rest   []byte
}

func (c *chunkReader) take(length int) (piece []byte, err error) {
	for len(piece) < length {
		if len(c.rest) == 0 {
			if c.rest, err = c.stream.Next(); errors.Is(err, io.EOF) {
				return nil, io.ErrUnexpectedEOF
			} else if err != nil {
				return nil, err
			}
		}
		n := min(length-len(piece), len(c.rest))
		if n == length {
			piece = c.rest[:n:n]
		} else {
			piece = append(piece, c.rest[:n]...)
		}
		c.rest = c.rest[n:]
	}
	return piece, nil
}

// clockOf returns the virtual time that simulated work has reached, and zero for real work.
func (m *Manager) clockOf(work context.Context) time.Time {
	if ahead := actors.Ahead(work); ahead > 0 {
		return m.env.System().Now().Add(ahead)
	}
	return time.Time{}
}

// timeUntil returns how far in the future a time from clockOf lies, or zero.
func (m *Manager) timeUntil(arrival time.Time) time.Duration {
	if arrival.IsZero() {
		return 0
	}
	return max(arrival.Sub(m.env.System().Now()), 0)
}

// spendUntil makes simulated work wait until it is delay ahead of the simulation's clock.
func spendUntil(work context.Context, delay time.Duration) {
	actors.Spend(work, max(delay-actors.Ahead(work), 0))
}
