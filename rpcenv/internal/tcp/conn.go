package tcp

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/vonk/vonk/rpcenv/internal/wire"
)

// lingerFor bounds how long a closed connection keeps trying to send its last frames.
const lingerFor = time.Second

var errDropped = errors.New("the connection closed")

// conn is the connection of a link: one gRPC stream of frames.
type conn struct {
	peer string
	life context.Context
	end  context.CancelFunc
	wake chan struct{}

	mu     sync.Mutex
	queue  []wire.Frame
	closed bool
}

// frameStream is what gRPC's client and server streams have in common.
type frameStream interface {
	SendMsg(m any) error
	RecvMsg(m any) error
}

func newConn(parent context.Context, peer string) *conn {
	c := &conn{peer: peer, wake: make(chan struct{}, 1)}
	c.life, c.end = context.WithCancel(parent)
	return c
}

func (c *conn) Peer() string { return c.peer }

func (c *conn) Send(f wire.Frame) {
	c.change(func() { c.queue = append(c.queue, f) })
}

func (c *conn) Close() {
	c.change(func() {
		c.closed = true
		time.AfterFunc(lingerFor, c.end)
	})
}

func (c *conn) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	f()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// write sends the queued frames. It returns when the connection is closed and the queue is
// empty, or when the connection breaks.
func (c *conn) write(stream frameStream) {
	for {
		select {
		case <-c.wake:
		case <-c.life.Done():
			return
		}
		c.mu.Lock()
		frames, closed := c.queue, c.closed
		c.queue = nil
		c.mu.Unlock()
		for i := range frames {
			if stream.SendMsg(&frames[i]) != nil {
				return
			}
		}
		if closed {
			return
		}
	}
}

func (c *conn) read(stream frameStream, r wire.Receiver) {
	for {
		var f wire.Frame
		if stream.RecvMsg(&f) != nil {
			r.Closed(c, errDropped)
			return
		}
		r.Received(c, f)
	}
}

func (p *port) Dial(address string, r wire.Receiver) wire.Conn {
	c := newConn(p.life, address)
	go func() {
		defer c.end()
		client, err := p.connect(c.life, address)
		if err != nil {
			r.Closed(c, err)
			return
		}
		stream, err := client.NewStream(c.life, &linkMethod, fullName(linkMethod))
		if err != nil {
			r.Closed(c, errDropped)
			return
		}
		go func() {
			c.write(stream)
			_ = stream.CloseSend() // never fails
		}()
		c.read(stream, r)
	}()
	return c
}

func (p *port) serveLink(stream grpc.ServerStream) error {
	from, _ := peer.FromContext(stream.Context())
	c := newConn(stream.Context(), from.Addr.String())
	go func() {
		defer c.end()
		c.read(stream, p.node.Accept())
	}()
	c.write(stream)
	return nil
}
