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

// MaxPiece bounds a frame's body and a piece of a stream. Longer messages are
// cut up, so that none of them holds back an acknowledgement for long.
const MaxPiece = 256 << 10

// The reasons that a network gives for failing to connect.
var (
	ErrRefused     = errors.New("connection refused")
	ErrWrongSecret = errors.New("it has a different cluster secret")
	ErrSilent      = errors.New("no answer")
)

// Kind says what a frame is for.
type Kind uint8

// Every kind but Open and Reject also carries Ack.
const (
	// Open is the dialer's first frame on each connection.
	Open Kind = iota + 1
	// Accept answers Open.
	Accept
	// Reject answers Open, or ends the link at once, with Reason.
	Reject
	// Data is a message, or a piece of one if More is set.
	Data
	// Close follows a side's last message, and is numbered like one.
	Close
	// Beat acknowledges, and shows that the sender lives.
	Beat
)

// Frame is the unit that a connection carries.
type Frame struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // read by msgpack

	Kind Kind
	// Seq numbers Data and Close from 1. Ack is the last number received in order.
	Seq, Ack uint64
	Tag      uint64
	Type     string
	Body     []byte
	More     bool
	Reason   string
	Hello    *Hello

	// These stay on the sending node, for fault rules. Value is the message, on
	// its last piece.
	Value  any  `msgpack:"-"`
	Resend bool `msgpack:"-"`
}

// Hello is what Open and Accept say.
type Hello struct {
	Version int
	// Link is the dialer's random name for the link.
	Link uint64
	// Resume says that the link was accepted before, and must not be made anew.
	Resume bool
	// From and To are endpoint names, and Address is where the dialer listens.
	From, To, Address string
	// Timeout is the silence that the sender tolerates.
	Timeout time.Duration
}

// Conn is one connection. Its methods never block.
type Conn interface {
	Send(Frame)
	// Close ends the connection after the frames already sent.
	Close()
	// Peer says where the other side is, for messages to people.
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

// Socket is what a Network embeds. Having no exported member, it keeps frames and
// connections out of the API of a Network that programs can see.
type Socket struct{ attach func(Node) (Port, error) }

// NewSocket is given how a node gets its place on the network.
func NewSocket(attach func(Node) (Port, error)) Socket { return Socket{attach} }

func (s Socket) socket() Socket { return s } //nolint:unused // it is how other packages' types are a Network

// Attach gives a node its place on a network.
func Attach(network Network, node Node) (Port, error) { return network.socket().attach(node) }

// Port is one node's place on a network.
type Port interface {
	// Address is where peers reach the node, or empty if it does not listen.
	Address() string
	// Dial never blocks: a failure is reported to the receiver.
	Dial(address string, r Receiver) Conn
	// Open blocks. Streams never share a connection with links.
	Open(ctx context.Context, address, service string, request []byte) (Stream, error)
	// Close drops every connection.
	Close()
}
