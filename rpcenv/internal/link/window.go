package link

import "github.com/vonk/vonk/rpcenv/internal/wire"

// sendWindow numbers outgoing frames, and keeps them until they are acknowledged.
type sendWindow struct {
	last uint64
	// sent is the highest Seq that has been transmitted.
	sent uint64
	// unacked holds the unacknowledged frames, in order and without gaps.
	unacked []wire.Frame
}

func (o *sendWindow) add(f wire.Frame) wire.Frame {
	o.last++
	f.Seq = o.last
	o.unacked = append(o.unacked, f)
	return f
}

// markSent records a transmission, and reports whether the frame was transmitted before.
func (o *sendWindow) markSent(seq uint64) (again bool) {
	again, o.sent = seq > 0 && seq <= o.sent, max(o.sent, seq)
	return again
}

// acknowledge drops the frames up to ack, and reports whether there were any.
func (o *sendWindow) acknowledge(ack uint64) bool {
	n := 0
	for n < len(o.unacked) && o.unacked[n].Seq <= ack {
		n++
	}
	clear(o.unacked[:n])
	o.unacked = o.unacked[n:]
	return n > 0
}

// oldest returns the frames to resend: enough to fill several gaps, but too few to swamp a
// connection that is merely slow.
func (o *sendWindow) oldest() []wire.Frame {
	size := 0
	for i, f := range o.unacked {
		if size += len(f.Body) + 1<<10; size > wire.MaxPiece {
			return o.unacked[:i+1]
		}
	}
	return o.unacked
}

// receiveWindow puts incoming frames back in order, and drops duplicates.
type receiveWindow struct {
	last       uint64
	outOfOrder map[uint64]wire.Frame
}

// add takes an incoming frame, and calls deliver for each frame that is now next in sequence.
func (in *receiveWindow) add(f wire.Frame, deliver func(wire.Frame)) {
	if f.Seq > in.last+1 {
		if in.outOfOrder == nil {
			in.outOfOrder = map[uint64]wire.Frame{}
		}
		in.outOfOrder[f.Seq] = f
		return
	}
	for ok := f.Seq == in.last+1; ok; f, ok = in.outOfOrder[in.last+1] {
		in.last++
		delete(in.outOfOrder, in.last)
		deliver(f)
	}
}
