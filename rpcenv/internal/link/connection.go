package link

// This file opens and replaces the link's connection, and detects a silent peer.

import (
	"errors"
	"fmt"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

func (l *Link) dial(ctx actors.Context) {
	l.conn = l.config.Dial()
	l.sendHello(ctx, wire.Open)
	l.resendAt = ctx.Now().Add(l.resendWait)
	l.scheduleChase(ctx)
}

func (l *Link) sendHello(ctx actors.Context, kind wire.Kind) {
	l.sendFrame(ctx, wire.Frame{Kind: kind, Ack: l.in.last, Hello: new(l.config.Hello)})
}

// onOpen runs on the accepting end. It switches to the connection that the Open came on, and
// answers with Accept.
func (l *Link) onOpen(ctx actors.Context, m received) {
	if m.conn != l.conn {
		l.closeConn()
		l.conn = m.conn
	}
	l.sendHello(ctx, wire.Accept)
	l.completeHandshake(ctx, m.frame.Hello)
}

// completeHandshake marks the connection as open, and sends every unacknowledged frame. If the
// peer has the shorter time-out, heartbeats speed up to suit it.
func (l *Link) completeHandshake(ctx actors.Context, peer *wire.Hello) {
	if l.open || peer == nil {
		return
	}
	l.open, l.config.Hello.Resume = true, true
	l.closeSuspect()
	if !l.finishing {
		l.giveUp.Cancel()
	}
	if wanted := peer.Timeout / heartbeatsPerTimeout; wanted > 0 && wanted < l.heartbeatEvery {
		l.heartbeatEvery = wanted
		l.pulse.Cancel()
		l.pulse = ctx.After(wanted, pulse{})
	}
	l.transmit(ctx, l.out.unacked...)
}

// onDropped handles the loss of the connection. The accepting end waits for the dialer to come
// back. The dialer redials, unless the peer is known to be gone, or has accepted none of several
// connections.
func (l *Link) onDropped(ctx actors.Context, m dropped) {
	if m.conn != l.conn {
		return
	}
	l.closeConn()
	switch {
	case l.finishing:
		l.end(ctx, nil)
	case !l.dialer():
		l.giveUp = ctx.After(redialGrace, giveUp{fmt.Errorf("connection lost: %w", m.err)})
	case errors.Is(m.err, wire.ErrRefused) || errors.Is(m.err, wire.ErrWrongSecret):
		l.end(ctx, m.err)
	case !l.config.Hello.Resume && (l.redials == openRedials || errors.Is(m.err, wire.ErrSilent)):
		l.end(ctx, m.err)
	default:
		l.redials++
		ctx.After(redialAfter, redial{})
	}
}

// onPulse sends a heartbeat. It ends the link if the peer has been silent, or has acknowledged
// nothing new, for the whole time-out.
func (l *Link) onPulse(ctx actors.Context) {
	since := l.lastReceived
	if len(l.out.unacked) > 0 && l.lastProgress.Before(since) {
		since = l.lastProgress
	}
	left := l.config.Hello.Timeout - ctx.Now().Sub(since)
	if left <= 0 {
		err := silentFor(l.config.Hello.Timeout)
		l.transmit(ctx, wire.Frame{Kind: wire.Reject, Reason: "the peer gave up: " + err.Error()})
		l.end(ctx, err)
		return
	}
	l.transmit(ctx, wire.Frame{Kind: wire.Heartbeat})
	l.pulse = ctx.After(min(l.heartbeatEvery, left), pulse{})
	// Replace a silent connection. TCP backs off exponentially during an outage, and could
	// stay silent past the time-out on a network that healed long ago.
	if l.dialer() && l.open && !l.finishing && ctx.Now().Sub(l.lastReceived) >= suspectAfter*l.heartbeatEvery {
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

func (l *Link) closeConn() {
	if l.conn != nil {
		l.conn.Close()
	}
	l.conn, l.open = nil, false
}
