package simnet

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/rpcenv/internal/wire"
)

var errDropped = errors.New("the connection closed")

type port struct {
	network *Network
	node    wire.Node
	address string
	conns   map[*conn]struct{}
	closed  bool
}

// conn is one side of a connection.
type conn struct {
	port     *port
	serial   int
	other    *conn
	receiver wire.Receiver
	// clear is when everything that was sent without a delay has arrived.
	clear  time.Duration
	closed bool
}

func (p *port) Address() string { return p.address }

func (p *port) Dial(address string, r wire.Receiver) wire.Conn {
	n := p.network
	n.mu.Lock()
	defer n.mu.Unlock()
	c := p.newConn(r)
	if target := n.listeners[address]; target != nil && !p.closed {
		c.other = target.newConn(target.node.Accept())
		c.other.other = c
	} else {
		c.forget()
		n.sim.AfterFunc(2*latency, func() { r.Closed(c, wire.ErrRefused) })
	}
	return c
}

func (p *port) newConn(r wire.Receiver) *conn {
	p.network.serial++
	c := &conn{port: p, serial: p.network.serial, receiver: r}
	p.conns[c] = struct{}{}
	return c
}

func (p *port) inOrder() []*conn {
	return slices.SortedFunc(maps.Keys(p.conns), func(a, b *conn) int { return cmp.Compare(a.serial, b.serial) })
}

func (p *port) Close() {
	n := p.network
	n.mu.Lock()
	defer n.mu.Unlock()
	p.closed = true
	if n.listeners[p.address] == p {
		delete(n.listeners, p.address)
	}
	if n.nodes[p.node.Name] == p {
		delete(n.nodes, p.node.Name)
	}
	for _, c := range p.inOrder() {
		c.hangUp()
	}
}

func (c *conn) Peer() string { return c.other.port.node.Name }

func (c *conn) Send(f wire.Frame) {
	n := c.port.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if !c.closed {
		c.transmit(f.Type, false, func() { c.other.receiver.Received(c.other, f) })
	}
}

func (c *conn) Close() {
	n := c.port.network
	n.mu.Lock()
	defer n.mu.Unlock()
	c.hangUp()
}

func (c *conn) hangUp() {
	if !c.closed {
		c.forget()
		c.transmit("", true, func() { c.other.receiver.Closed(c.other, errDropped) })
	}
}

func (c *conn) forget() {
	c.closed = true
	delete(c.port.conns, c)
}

// transmit calls arrive after the journey, if the other side is still open.
func (c *conn) transmit(message string, closes bool, arrive func()) {
	n := c.port.network
	fate := n.fate(Transmission{From: c.port.node.Name, To: c.Peer(), Message: message})
	if fate.Drop {
		return
	}
	now := n.sim.Elapsed()
	c.clear = max(c.clear, now+latency+time.Duration(n.rand.Int64N(int64(jitter))))
	land := func() {
		n.mu.Lock()
		open := !c.other.closed
		if closes {
			c.other.forget()
		}
		n.mu.Unlock()
		if open {
			arrive()
		}
	}
	n.sim.AfterFunc(c.clear-now+fate.Delay, land)
	if fate.Duplicate {
		n.sim.AfterFunc(c.clear-now+fate.Delay+latency, land)
	}
}
