// Package link is the actor at each end of a link. Over connections that may drop and lose
// frames, it delivers messages in order and once, or ends the link.
//
// The dialer sends Open on each new connection, and the accepting end answers with Accept.
// Both ends then number their Data frames, and keep each until the peer acknowledges it. Every
// frame carries a cumulative acknowledgement. Unacknowledged frames are resent after a wait,
// and on every new connection. Heartbeats show that an idle peer is alive.
//
// A link ends in good order with Close, which is numbered and so arrives after the last
// message. It ends at once with Reject, or when the peer is silent for too long.
package link

import (
	"errors"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

const (
	// chaseEvery is how often a busy link checks for frames to acknowledge or resend.
	chaseEvery = 50 * time.Millisecond
	// A frame is resent after minResendWait without an acknowledgement. The wait doubles each
	// time, up to maxResendWait.
	minResendWait = 200 * time.Millisecond
	maxResendWait = time.Second
	redialAfter   = 100 * time.Millisecond
	// openRedials is how often a link that has never been accepted dials again.
	openRedials = 3
	// redialGrace is how long the accepting end waits for the dialer to reconnect. The
	// accepting end cannot reconnect by itself, because the dialer may not listen at all.
	redialGrace = 1500 * time.Millisecond
	// openWithin bounds the wait for a peer that has never answered.
	openWithin = 5 * time.Second
	// closeWithin bounds the wait for the acknowledgement of Close.
	closeWithin          = time.Second
	heartbeatsPerTimeout = 5
	// suspectAfter is how many heartbeats a dialer may miss before it tries a new connection.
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
	// Dial makes a new connection. It is set only on the dialer, the end that opened the link.
	Dial           func() wire.Conn
	MaxMessageSize int
	// Deliver decodes a message and gives it to the local endpoint. An error ends the link.
	Deliver func(tag uint64, name string, body []byte) error
	// Disconnected tells the local endpoint that the link has ended.
	Disconnected func(error)
	// Ended is called last, however the link ends.
	Ended func()
	// Interceptor returns the current Interceptor of this end, which is nil unless faults are
	// being injected.
	Interceptor func() Interceptor
}

// Link is one end of a link.
type Link struct {
	config Config
	// conn is nil between connections. open says that the handshake of Open and Accept
	// is complete on conn. No message is sent before that: a repeated Open can start a
	// second actor at the accepting end, and both actors could deliver the message.
	conn wire.Conn
	open bool
	// suspect is a silent connection that conn is replacing. Its frames are ignored, but it
	// stays open until the new handshake is complete. Closing it earlier would make the peer
	// give up after only redialGrace.
	suspect wire.Conn
	redials int
	// confirmed says that the peer has sent more than Open. Until then the dialer may know nothing of this
	// accepting end, and may go on with a second one.
	confirmed bool

	out sendWindow
	in  receiveWindow
	// partial holds the pieces of a long message that have arrived so far.
	partial []byte
	// ackDue says that a numbered frame has arrived since this end last sent a frame.
	ackDue bool
	// arrivals is used only with an Interceptor.
	arrivals arrivals

	heartbeatEvery time.Duration
	lastReceived   time.Time
	// lastProgress is when the oldest unacknowledged frame became the oldest.
	lastProgress time.Time
	resendAt     time.Time
	resendWait   time.Duration

	pulse, chase, giveUp *actors.Timer
	// finishing says that Close has been queued. ended says that the link is over.
	finishing, ended bool
}

// New returns the actor.
func New(config Config) *Link {
	return &Link{config: config, heartbeatEvery: config.Hello.Timeout / heartbeatsPerTimeout, resendWait: minResendWait}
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
	l.lastReceived = ctx.Now()
	l.pulse = ctx.After(l.heartbeatEvery, pulse{})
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
	l.lastReceived, l.confirmed = ctx.Now(), l.confirmed || f.Kind != wire.Open
	if l.out.acknowledge(f.Ack) {
		l.noteProgress(ctx)
	}
	switch f.Kind {
	case wire.Accept:
		l.completeHandshake(ctx, f.Hello)
	case wire.Reject:
		l.end(ctx, errors.New(f.Reason))
	case wire.Data, wire.Close:
		l.ackDue = true
		l.in.add(f, func(f wire.Frame) { l.deliver(ctx, f) })
		l.scheduleChase(ctx)
	case wire.Open, wire.Heartbeat:
	}
	if l.finishing && len(l.out.unacked) == 0 {
		l.end(ctx, nil)
	}
}

func (l *Link) onClose(ctx actors.Context, reason string) {
	l.transmit(ctx, wire.Frame{Kind: wire.Heartbeat})
	if reason == "" {
		l.end(ctx, ErrClosed)
	} else {
		l.end(ctx, errors.New(reason))
	}
}

// finish begins an orderly end. It queues Close behind the messages already sent, and waits up
// to closeWithin for the acknowledgement.
func (l *Link) finish(ctx actors.Context, err error) {
	if l.finishing || l.ended {
		return
	}
	closeFrame := wire.Frame{Kind: wire.Close}
	if err != nil {
		closeFrame.Reason = err.Error()
		l.config.Disconnected(err)
	}
	l.finishing = true
	l.enqueue(ctx, closeFrame)
	l.giveUp.Cancel()
	l.giveUp = ctx.After(closeWithin, giveUp{})
}

// end stops the link at once. It tells the local endpoint, unless the link was
// finishing already, or the endpoint has never heard of it.
func (l *Link) end(ctx actors.Context, err error) {
	if !l.ended && !l.finishing && (l.dialer() || l.confirmed) {
		l.config.Disconnected(err)
	}
	l.ended = true
	ctx.Stop()
}

func (l *Link) release() {
	l.closeConn()
	l.closeSuspect()
	l.pulse.Cancel()
	l.chase.Cancel()
	l.giveUp.Cancel()
	l.config.Ended()
}
