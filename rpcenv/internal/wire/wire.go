// Package wire is the boundary between links and the network under them, real
// or simulated. A network may lose, delay, repeat and reorder frames.
package wire

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/actors"
)

// Version is the protocol's version. Nodes of different versions refuse each other.
const Version = 1

// MaxPiece bounds a frame's body and a piece of a stream. Longer messages are split, so that a
// large message cannot delay an acknowledgement for long.
const MaxPiece = 256 << 10

// The reasons that a network gives for failing to connect.
var (
	ErrRefused     = errors.New("connection refused")
	ErrWrongSecret = errors.New("it has a different cluster secret")
	ErrSilent      = errors.New("no answer")
)

// Kind says what a frame is for.
type Kind uint8

// The kinds of frame. Whatever its kind, a frame that a link sends also carries Ack.
const (
	// Open is the dialer's first frame on each connection.
	Open Kind = iota + 1
	// Accept answers Open.
	Accept
	// Reject refuses an Open, or ends an open link at once. Reason says why.
	Reject
	// Data is a message, or a piece of one if More is set.
	Data
	// Close follows an end's last message, and is numbered like a Data frame.
	Close
	// Heartbeat shows that the sender is alive, and carries an acknowledgement when there is
	// no other frame to send.
	Heartbeat
)

// Frame is the unit that a connection carries.
type Frame struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // read by msgpack

	Kind Kind
	// Seq numbers Data and Close frames from 1. Ack is the highest Seq that the sender has
	// received without a gap.
	Seq, Ack uint64
	Tag      uint64
	Type     string
	Body     []byte
	More     bool
	Reason   string
	Hello    *Hello

	// Value and Resend are for fault rules, and do not leave the sending node. Value is the
	// message before encoding, and is set on the message's last piece.
	Value  any  `msgpack:"-"`
	Resend bool `msgpack:"-"`
}

// Hello is the handshake that Open and Accept carry.
type Hello struct {
	Version int
	// Link identifies the link across connections. The dialer picks it at random.
	Link uint64
	// Resume says that the link was accepted before. A node that no longer knows the link must
	// refuse it, and not start a new link.
	Resume bool
	// From and To are endpoint names, and Address is where the dialer listens.
	From, To, Address string
	// Timeout is how long the sender lets its peer be silent.
	Timeout time.Duration
}

// Conn is one connection. Its methods never block.
type Conn interface {
	Send(Frame)
	// Close ends the connection after the frames already sent.
	Close()
	// Peer describes the other side, for logs and errors.
	Peer() string
}

// Receiver is told what happens on one connection, one call at a time. Its
// methods must not block.
type Receiver interface {
	Received(Conn, Frame)
	Closed(Conn, error)
}

// Stream is a sequence of chunks of bytes.
type Stream interface {
	// Next returns the next chunk, which the caller may keep, or io.EOF.
	Next() ([]byte, error)
	io.Closer
}

// ServiceError is an error that the far side of a stream reported, as opposed
// to a failure of the network.
type ServiceError struct{ Message string }

func (e *ServiceError) Error() string { return e.Message }

// Node is what a network needs from an Env.
type Node struct {
	Name string
	// Bind is where to listen, or empty. Advertise replaces it in Port.Address.
	Bind, Advertise string
	Secret          string
	Timeout         time.Duration
	Log             zerolog.Logger
	// Accept returns the receiver of a new incoming connection.
	Accept func() Receiver
	// Serve opens a stream that a peer has asked for.
	Serve func(service string, request []byte) (Stream, error)
	// System and Kill let a simulated network fault the node.
	System *actors.System
	Kill   func(cause error)
}

// Network joins nodes.
type Network interface {
	World() actors.World
	socket() Socket
}

// Socket must be embedded by every Network. It has no exported members, so frames and
// connections stay out of the API of a Network that programs can see.
type Socket struct{ attach func(Node) (Port, error) }

// NewSocket returns a Socket that attaches nodes to the network by calling attach.
func NewSocket(attach func(Node) (Port, error)) Socket { return Socket{attach} }

func (s Socket) socket() Socket { return s } //nolint:unused // it is how other packages' types are a Network

// Attach attaches a node to a network.
func Attach(network Network, node Node) (Port, error) { return network.socket().attach(node) }

// Port is one node's attachment to a network.
type Port interface {
	// Address is where peers reach the node, or empty if it does not listen.
	Address() string
	// Dial never blocks: a failure is reported to the receiver.
	Dial(address string, r Receiver) Conn
	// Open opens a stream, and blocks. Streams never share a connection with links.
	Open(ctx context.Context, address, service string, request []byte) (Stream, error)
	// IsDistant reports whether streams from address cross a network of limited bandwidth.
	IsDistant(address string) bool
	// Close drops every connection.
	Close()
}
