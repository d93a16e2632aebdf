package link

import (
	"errors"
	"maps"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault/inject"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

// Interceptor decides the fate of a frame. It injects faults on a real network, which cannot
// be told to fail. For the last piece of an incoming message, Body is the whole message.
type Interceptor func(f wire.Frame, incoming bool) inject.Fate

var errReset = errors.New("the connection was reset")

// sendFrame writes a frame to the connection, through the Interceptor if there is one.
func (l *Link) sendFrame(ctx actors.Context, f wire.Frame) {
	intercept := l.config.Interceptor()
	if intercept == nil {
		l.conn.Send(f)
		return
	}
	applyFate(ctx, intercept(f, false), lateOut{l.conn, f}, func() { l.conn.Send(f) })
}

func (l *Link) onReceived(ctx actors.Context, m received) {
	intercept := l.config.Interceptor()
	if intercept == nil {
		l.onFrame(ctx, m)
		return
	}
	applyFate(ctx, intercept(l.arrivals.describe(m.frame, l.in.last), true), lateIn(m), func() { l.onFrame(ctx, m) })
}

// applyFate drops, delays or duplicates a frame. It calls now to pass the frame on at once,
// and sets a timer with the message later for a delayed or second copy. The faults that the
// frame triggered land first.
func applyFate(ctx actors.Context, fate inject.Fate, later any, now func()) {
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

// arrivals reconstructs for the Interceptor what only the sender of a frame knows: whether the
// frame is a resend, and the whole message that it ends. It relies on first transmissions
// arriving in order, which holds because it sees frames before the Interceptor does.
type arrivals struct {
	highest uint64
	pieces  []byte
	// whole holds each message of several pieces, by the Seq of its last piece, until the
	// message is delivered.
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
