package link

// This file keeps a connection under the link, and notices a silent peer.

import (
	"errors"
	"fmt"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

func (l *Link) dial(ctx actors.Context) {
	l.conn = l.config.Dial()
	l.greet(ctx, wire.Open)
	l.resendAt = ctx.Now().Add(l.patience)
	l.keepChasing(ctx)
}

func (l *Link) greet(ctx actors.Context, kind wire.Kind) {
	l.put(ctx, wire.Frame{Kind: kind, Ack: l.in.last, Hello: new(l.config.Hello)})
}

func (l *Link) onOpen(ctx actors.Context, m received) {
	if m.conn != l.conn {
		l.hangUp()
		l.conn = m.conn
	}
	l.greet(ctx, wire.Accept)
	l.opened(ctx, m.frame.Hello)
}

func (l *Link) opened(ctx actors.Context, peer *wire.Hello) {
	if l.open || peer == nil {
		return
	}
	l.open, l.config.Hello.Resume = true, true
	l.closeSuspect()
	if !l.finishing {
		l.giveUp.Cancel()
	}
	if wanted := peer.Timeout / beatsPerTimeout; wanted > 0 && wanted < l.beatEvery {
		l.beatEvery = wanted
		l.pulse.Cancel()
		l.pulse = ctx.After(wanted, pulse{})
	}
	l.transmit(ctx, l.out.unacked...)
}

func (l *Link) onDropped(ctx actors.Context, m dropped) {
	if m.conn != l.conn {
		return
	}
	l.hangUp()
	switch {
	case l.finishing:
		l.end(ctx, nil)
	case !l.dialer():
		l.giveUp = ctx.After(redialGrace, giveUp{fmt.Errorf("connection lost: %w", m.err)})
	case !l.config.Hello.Resume || errors.Is(m.err, wire.ErrRefused) || errors.Is(m.err, wire.ErrWrongSecret):
		l.end(ctx, m.err)
	default:
		ctx.After(redialAfter, redial{})
	}
}

func (l *Link) onPulse(ctx actors.Context) {
	since := l.heard
	if len(l.out.unacked) > 0 && l.stalled.Before(since) {
		since = l.stalled
	}
	left := l.config.Hello.Timeout - ctx.Now().Sub(since)
	if left <= 0 {
		err := silentFor(l.config.Hello.Timeout)
		l.transmit(ctx, wire.Frame{Kind: wire.Reject, Reason: "the peer gave up: " + err.Error()})
		l.end(ctx, err)
		return
	}
	l.transmit(ctx, wire.Frame{Kind: wire.Beat})
	l.pulse = ctx.After(min(l.beatEvery, left), pulse{})
	// TCP doubles its pauses during a cut, and would sleep through the time-out
	// on a network that has long since healed.
	if l.dialer() && l.open && !l.finishing && ctx.Now().Sub(l.heard) >= suspectAfter*l.beatEvery {
		l.suspect, l.open = l.conn, false
		l.dial(ctx)
	}
}

func (l *Link) closeSuspect() {
	if l.suspect != nil {
		l.suspect.Close()
		l.suspect = nil
	}
}

func silentFor(d time.Duration) error { return fmt.Errorf("%w for %v", wire.ErrSilent, d) }

func (l *Link) hangUp() {
	if l.conn != nil {
		l.conn.Close()
	}
	l.conn, l.open = nil, false
}
