// Package link is the actor at each end of a link. Over connections that may
// drop and lose frames, it delivers messages in order and once, or ends.
package link

import (
	"errors"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

const (
	chaseEvery = 50 * time.Millisecond
	// Resending waits this long for an acknowledgement, doubling up to maxPatience.
	minPatience = 200 * time.Millisecond
	maxPatience = time.Second
	redialAfter = 100 * time.Millisecond
	// redialGrace is how long the accepting side waits for a dialer whose
	// connection closed. It cannot ask: the dialer may not listen at all.
	redialGrace = 1500 * time.Millisecond
	// openWithin bounds the wait for a peer that has never answered.
	openWithin = 5 * time.Second
	// closeWithin bounds the wait for the last acknowledgement.
	closeWithin     = time.Second
	beatsPerTimeout = 5
	// suspectAfter is how many beats a dialer misses before it tries a new connection.
	suspectAfter = 2
)

// ErrClosed is the reason when the peer ended the link in good order.
var ErrClosed = errors.New("closed by the peer")

// Config describes one end of a link.
type Config struct {
	// Local is the endpoint that this end serves.
	Local actors.Ref
	// Hello is what this end says about itself.
	Hello wire.Hello
	// Dial is set on the end that opened the link.
	Dial           func() wire.Conn
	MaxMessageSize int
	// Deliver gives the local endpoint a message, or says why it cannot.
	Deliver func(tag uint64, name string, body []byte) error
	// Disconnected tells the local endpoint that the link has ended.
	Disconnected func(error)
	// Ended is called last, however the link ends.
	Ended func()
	// Judge returns what decides the fate of frames at this end, which is usually nil.
	Judge func() Judge
}

// Link is one end of a link.
type Link struct {
	config Config
	// conn is nil between connections. It is open once Open has met Accept, and
	// carries no message before that: a message must not reach two incarnations
	// of the accepting end.
	conn wire.Conn
	open bool
	// suspect is the connection that conn is to replace. It is ignored but not
	// yet closed, which would leave the peer only redialGrace.
	suspect wire.Conn

	out outbox
	in  inbox
	// partial holds the pieces so far of a long message.
	partial []byte
	// owesAck says that something arrived since this end last sent a frame.
	owesAck bool
	// arrivals is used only under a Judge.
	arrivals arrivals

	beatEvery time.Duration
	heard     time.Time
	// stalled is when the oldest unacknowledged frame became the oldest.
	stalled  time.Time
	resendAt time.Time
	patience time.Duration

	pulse, chase, giveUp *actors.Timer
	// finishing says that Close has been queued, and ended that the link is over.
	finishing, ended bool
}

// New returns the actor.
func New(config Config) *Link {
	return &Link{config: config, beatEvery: config.Hello.Timeout / beatsPerTimeout, patience: minPatience}
}

// Receive implements actors.Actor.
func (l *Link) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case actors.Started:
		l.start(ctx)
	case send:
		l.onSend(ctx, m)
	case received:
		l.onReceived(ctx, m)
	case lateIn:
		l.onFrame(ctx, received(m))
	case lateOut:
		m.conn.Send(m.frame)
	case reset:
		l.onReset(ctx)
	case dropped:
		l.onDropped(ctx, m)
	case finish:
		l.finish(ctx, m.err)
	case actors.Terminated:
		l.finish(ctx, nil)
	case pulse:
		l.onPulse(ctx)
	case chase:
		l.onChase(ctx)
	case redial:
		l.dial(ctx)
	case giveUp:
		l.end(ctx, m.err)
	case actors.Stopped:
		l.release()
	}
}

func (l *Link) dialer() bool { return l.config.Dial != nil }

func (l *Link) start(ctx actors.Context) {
	ctx.Watch(l.config.Local)
	l.heard = ctx.Now()
	l.pulse = ctx.After(l.beatEvery, pulse{})
	if l.dialer() {
		l.config.Hello.Link = ctx.Rand().Uint64()
		l.giveUp = ctx.After(openWithin, giveUp{silentFor(openWithin)})
		l.dial(ctx)
	}
}

func (l *Link) onFrame(ctx actors.Context, m received) {
	f := m.frame
	if f.Kind == wire.Open && !l.dialer() {
		l.onOpen(ctx, m)
	}
	if m.conn != l.conn {
		return
	}
	l.heard = ctx.Now()
	if l.out.acknowledge(f.Ack) {
		l.progressed(ctx)
	}
	switch f.Kind {
	case wire.Accept:
		l.opened(ctx, f.Hello)
	case wire.Reject:
		l.end(ctx, errors.New(f.Reason))
	case wire.Data, wire.Close:
		l.owesAck = true
		l.in.add(f, func(f wire.Frame) { l.deliver(ctx, f) })
		l.keepChasing(ctx)
	case wire.Open, wire.Beat:
	}
	if l.finishing && len(l.out.unacked) == 0 {
		l.end(ctx, nil)
	}
}

func (l *Link) onClose(ctx actors.Context, reason string) {
	l.transmit(ctx, wire.Frame{Kind: wire.Beat})
	if reason == "" {
		l.end(ctx, ErrClosed)
	} else {
		l.end(ctx, errors.New(reason))
	}
}

func (l *Link) finish(ctx actors.Context, err error) {
	if l.finishing || l.ended {
		return
	}
	farewell := wire.Frame{Kind: wire.Close}
	if err != nil {
		farewell.Reason = err.Error()
		l.config.Disconnected(err)
	}
	l.finishing = true
	l.enqueue(ctx, farewell)
	l.giveUp.Cancel()
	l.giveUp = ctx.After(closeWithin, giveUp{})
}

func (l *Link) end(ctx actors.Context, err error) {
	if !l.ended && !l.finishing {
		l.config.Disconnected(err)
	}
	l.ended = true
	ctx.Stop()
}

func (l *Link) release() {
	l.hangUp()
	l.closeSuspect()
	l.pulse.Cancel()
	l.chase.Cancel()
	l.giveUp.Cancel()
	l.config.Ended()
}
