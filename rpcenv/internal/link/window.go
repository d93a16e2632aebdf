package link

import "github.com/vonk/vonk/rpcenv/internal/wire"

// outbox numbers frames, and keeps them until they are acknowledged.
type outbox struct {
	last uint64
	// sent is the highest number that has been transmitted.
	sent uint64
	// unacked holds consecutive frames, the newest being last.
	unacked []wire.Frame
}

func (o *outbox) add(f wire.Frame) wire.Frame {
	o.last++
	f.Seq = o.last
	o.unacked = append(o.unacked, f)
	return f
}

// sending notes a transmission, and reports whether the frame has had one before.
func (o *outbox) sending(seq uint64) (again bool) {
	again, o.sent = seq > 0 && seq <= o.sent, max(o.sent, seq)
	return again
}

// acknowledge reports whether ack was news.
func (o *outbox) acknowledge(ack uint64) bool {
	n := 0
	for n < len(o.unacked) && o.unacked[n].Seq <= ack {
		n++
	}
	clear(o.unacked[:n])
	o.unacked = o.unacked[n:]
	return n > 0
}

// oldest returns the frames worth sending again: enough to fill several gaps,
// and too few to swamp a connection that is merely slow.
func (o *outbox) oldest() []wire.Frame {
	size := 0
	for i, f := range o.unacked {
		if size += len(f.Body) + 1<<10; size > wire.MaxPiece {
			return o.unacked[:i+1]
		}
	}
	return o.unacked
}

// inbox puts frames back in order, and drops repeats.
type inbox struct {
	last  uint64
	early map[uint64]wire.Frame
}

// add calls deliver for each frame that is now next in line.
func (in *inbox) add(f wire.Frame, deliver func(wire.Frame)) {
	if f.Seq > in.last+1 {
		if in.early == nil {
			in.early = map[uint64]wire.Frame{}
		}
		in.early[f.Seq] = f
		return
	}
	for ok := f.Seq == in.last+1; ok; f, ok = in.early[in.last+1] {
		in.last++
		delete(in.early, in.last)
		deliver(f)
	}
}
