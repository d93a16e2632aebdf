package link

// This file cuts messages into frames, resends those, and joins them again.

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
		l.progressed(ctx)
	}
	l.transmit(ctx, l.out.add(f))
	l.keepChasing(ctx)
}

func (l *Link) transmit(ctx actors.Context, frames ...wire.Frame) {
	if !l.open {
		return
	}
	for _, f := range frames {
		f.Ack, f.Resend = l.in.last, l.out.sending(f.Seq)
		l.put(ctx, f)
		l.owesAck = false
	}
}

func (l *Link) progressed(ctx actors.Context) {
	l.stalled, l.patience = ctx.Now(), minPatience
	l.resendAt = l.stalled.Add(l.patience)
}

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

func (l *Link) keepChasing(ctx actors.Context) {
	if !l.chase.Pending() {
		l.chase = ctx.After(chaseEvery, chase{})
	}
}

func (l *Link) onChase(ctx actors.Context) {
	opening := l.conn != nil && !l.open
	if opening || len(l.out.unacked) > 0 {
		l.keepChasing(ctx)
		if !ctx.Now().Before(l.resendAt) {
			l.patience = min(2*l.patience, maxPatience)
			l.resendAt = ctx.Now().Add(l.patience)
			if opening {
				l.greet(ctx, wire.Open)
			}
			l.transmit(ctx, l.out.oldest()...)
		}
	}
	if l.owesAck {
		l.transmit(ctx, wire.Frame{Kind: wire.Beat})
	}
}
