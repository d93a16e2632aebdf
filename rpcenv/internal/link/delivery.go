package link

// This file splits messages into frames, resends lost frames, and reassembles messages.

import (
	"fmt"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

func (l *Link) onSend(ctx actors.Context, m send) {
	for more := !l.finishing; more; {
		piece := m.body[:min(len(m.body), wire.MaxPiece)]
		m.body = m.body[len(piece):]
		more = len(m.body) > 0
		f := wire.Frame{Kind: wire.Data, Tag: m.tag, Type: m.name, Body: piece, More: more}
		if !more {
			f.Value = m.value
		}
		l.enqueue(ctx, f)
	}
}

func (l *Link) enqueue(ctx actors.Context, f wire.Frame) {
	if len(l.out.unacked) == 0 {
		l.noteProgress(ctx)
	}
	l.transmit(ctx, l.out.add(f))
	l.scheduleChase(ctx)
}

// transmit sends frames, each with the latest acknowledgement. It sends nothing while no
// connection is open: completeHandshake sends the unacknowledged frames later.
func (l *Link) transmit(ctx actors.Context, frames ...wire.Frame) {
	if !l.open {
		return
	}
	for _, f := range frames {
		f.Ack, f.Resend = l.in.last, l.out.markSent(f.Seq)
		l.sendFrame(ctx, f)
		l.ackDue = false
	}
}

func (l *Link) noteProgress(ctx actors.Context) {
	l.lastProgress, l.resendWait = ctx.Now(), minResendWait
	l.resendAt = l.lastProgress.Add(l.resendWait)
}

// deliver handles a frame that is next in sequence. It passes a message to the local endpoint
// when the message's last piece has arrived.
func (l *Link) deliver(ctx actors.Context, f wire.Frame) {
	if f.Kind == wire.Close {
		l.onClose(ctx, f.Reason)
		return
	}
	if l.ended || l.finishing {
		return
	}
	if len(l.partial)+len(f.Body) > l.config.MaxMessageSize {
		l.finish(ctx, fmt.Errorf("a %s message is over the receiver's limit of %d bytes", f.Type, l.config.MaxMessageSize))
		return
	}
	if f.More || l.partial != nil {
		l.partial = append(l.partial, f.Body...)
		f.Body = l.partial
	}
	if f.More {
		return
	}
	l.partial = nil
	if err := l.config.Deliver(f.Tag, f.Type, f.Body); err != nil {
		l.finish(ctx, err)
	}
}

func (l *Link) scheduleChase(ctx actors.Context) {
	if !l.chase.Pending() {
		l.chase = ctx.After(chaseEvery, chase{})
	}
}

// onChase resends the Open or the oldest unacknowledged frames, with exponential backoff. It
// also sends an acknowledgement that no other frame has carried.
func (l *Link) onChase(ctx actors.Context) {
	opening := l.conn != nil && !l.open
	if opening || len(l.out.unacked) > 0 {
		l.scheduleChase(ctx)
		if !ctx.Now().Before(l.resendAt) {
			l.resendWait = min(2*l.resendWait, maxResendWait)
			l.resendAt = ctx.Now().Add(l.resendWait)
			if opening {
				l.sendHello(ctx, wire.Open)
			}
			l.transmit(ctx, l.out.oldest()...)
		}
	}
	if l.ackDue {
		l.transmit(ctx, wire.Frame{Kind: wire.Heartbeat})
	}
}
