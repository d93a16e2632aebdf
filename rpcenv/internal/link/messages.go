package link

import (
	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

type (
	// send is from the local endpoint, for each message it sends to the peer.
	send struct {
		tag  uint64
		name string
		body []byte
		// value is what body encodes.
		value any
	}
	// finish is from the local endpoint or its Env, to end the link after the messages already
	// sent. If err is set, the local endpoint gets a Disconnected too.
	finish struct{ err error }
	// received is from a connection, for each frame.
	received struct {
		conn  wire.Conn
		frame wire.Frame
	}
	// dropped is from a connection, when it ends or could not be made.
	dropped struct {
		conn wire.Conn
		err  error
	}

	// reset is from the Env, to drop the connection as a fault.
	reset struct{}
	// lateIn and lateOut are the link's timers for incoming and outgoing frames that an
	// Interceptor has delayed or duplicated.
	lateIn  received
	lateOut received

	// pulse is the link's timer for sending heartbeats and detecting a silent peer.
	pulse struct{}
	// chase is the link's timer for acknowledging and resending. An idle link does not set it.
	chase struct{}
	// redial is the dialer's timer for replacing a dropped connection.
	redial struct{}
	// giveUp is the link's timer for ending when the peer does not answer an Open or a Close,
	// or does not reconnect.
	giveUp struct{ err error }
)

// Send returns the message that makes a link carry an encoded message.
func Send(tag uint64, name string, body []byte, value any) any { return send{tag, name, body, value} }

// Finish returns the message that ends a link once the peer has received everything. If err is
// not nil, both endpoints get it as the reason.
func Finish(err error) any { return finish{err} }

// Reset returns the message that makes a link drop its connection. The link then reconnects.
func Reset() any { return reset{} }

// Receiver turns what happens on a connection into messages to a link's actor.
type Receiver struct {
	System *actors.System
	Link   actors.Ref
}

// Received implements wire.Receiver.
func (r Receiver) Received(c wire.Conn, f wire.Frame) { r.System.Send(r.Link, received{c, f}) }

// Closed implements wire.Receiver.
func (r Receiver) Closed(c wire.Conn, err error) { r.System.Send(r.Link, dropped{c, err}) }
