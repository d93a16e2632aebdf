package link

import (
	"errors"
	"maps"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault/inject"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

// Judge decides the fate of a frame, where the network itself cannot be made to
// misbehave. The last piece of an incoming message has the whole of its Body.
type Judge func(f wire.Frame, incoming bool) inject.Fate

var errReset = errors.New("the connection was reset")

func (l *Link) put(ctx actors.Context, f wire.Frame) {
	judge := l.config.Judge()
	if judge == nil {
		l.conn.Send(f)
		return
	}
	carry(ctx, judge(f, false), lateOut{l.conn, f}, func() { l.conn.Send(f) })
}

func (l *Link) onReceived(ctx actors.Context, m received) {
	judge := l.config.Judge()
	if judge == nil {
		l.onFrame(ctx, m)
		return
	}
	carry(ctx, judge(l.arrivals.describe(m.frame, l.in.last), true), lateIn(m), func() { l.onFrame(ctx, m) })
}

// carry holds the frame back until what it triggered has landed.
func carry(ctx actors.Context, fate inject.Fate, later any, now func()) {
	if fate.Then != nil {
		fate.Then()
	}
	if fate.Drop {
		return
	}
	if fate.Delay > 0 {
		ctx.After(fate.Delay, later)
	} else {
		now()
	}
	if fate.Duplicate {
		ctx.After(fate.Delay, later)
	}
}

func (l *Link) onReset(ctx actors.Context) {
	if l.open {
		l.onDropped(ctx, dropped{l.conn, errReset})
	}
}

// arrivals works out what only the sender knows for free. Frames that arrive for
// the first time do so in order, since the Judge has yet to meddle with them.
type arrivals struct {
	highest uint64
	pieces  []byte
	// whole holds long messages by the number of their last piece, until delivered.
	whole map[uint64][]byte
}

func (a *arrivals) describe(f wire.Frame, delivered uint64) wire.Frame {
	if f.Seq == 0 {
		return f
	}
	maps.DeleteFunc(a.whole, func(seq uint64, _ []byte) bool { return seq <= delivered })
	f.Resend, a.highest = f.Seq <= max(a.highest, delivered), max(a.highest, f.Seq)
	if !f.Resend && (f.More || a.pieces != nil) {
		if a.pieces = append(a.pieces, f.Body...); !f.More {
			if a.whole == nil {
				a.whole = map[uint64][]byte{}
			}
			a.whole[f.Seq], a.pieces = a.pieces, nil
		}
	}
	if body, long := a.whole[f.Seq]; long {
		f.Body = body
	}
	return f
}
