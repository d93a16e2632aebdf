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

	sent *Traffic
	// These are used only if the bandwidth is limited.
	sending, receiving schedule
	messagesSentBy     time.Duration
}

// conn is one side of a connection.
type conn struct {
	port     *port
	serial   int
	other    *conn
	receiver wire.Receiver
	// lastArrival is when the latest frame arrives, ignoring injected delays. No later frame
	// arrives before it, which keeps the frames in order.
	lastArrival time.Duration
	closed      bool
}

func (p *port) Address() string { return p.address }

func (p *port) Dial(address string, r wire.Receiver) wire.Conn {
	n := p.network
	n.mu.Lock()
	c := p.newConn(r)
	if target := n.listeners[address]; target != nil && !p.closed {
		c.other = target.newConn(target.node.Accept())
		c.other.other = c
	} else {
		c.forget()
	}
	n.mu.Unlock()
	if c.other != nil {
		return c
	}
	// A partition also drops the refusal.
	if fate := n.fateOf(Transmission{From: p.node.Name, Stream: true}); !fate.Drop {
		n.sim.AfterFunc(2*latency+fate.Delay, func() { r.Closed(c, wire.ErrRefused) })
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
	p.network.mu.Lock()
	defer p.network.mu.Unlock()
	return slices.SortedFunc(maps.Keys(p.conns), func(a, b *conn) int { return cmp.Compare(a.serial, b.serial) })
}

func (p *port) Close() {
	n := p.network
	n.mu.Lock()
	p.closed = true
	if n.listeners[p.address] == p {
		delete(n.listeners, p.address)
	}
	if n.nodes[p.node.Name] == p {
		delete(n.nodes, p.node.Name)
	}
	n.mu.Unlock()
	for _, c := range p.inOrder() {
		c.Close()
	}
}

func (c *conn) Peer() string { return c.other.port.node.Name }

func (c *conn) Send(f wire.Frame) {
	n := c.port.network
	n.mu.Lock()
	closed := c.closed
	n.mu.Unlock()
	if !closed {
		t := Transmission{Message: f.Type, Value: f.Value, Resend: f.Resend}
		c.transmit(t, len(f.Body), false, func() { c.other.receiver.Received(c.other, f) })
	}
}

func (c *conn) Close() {
	n := c.port.network
	n.mu.Lock()
	closed := c.closed
	c.forget()
	n.mu.Unlock()
	if !closed {
		c.transmit(Transmission{}, 0, true, func() { c.other.receiver.Closed(c.other, errDropped) })
	}
}

func (c *conn) forget() {
	c.closed = true
	delete(c.port.conns, c)
}

// transmit calls arrive after the network's latency, if the other side is still open then.
func (c *conn) transmit(t Transmission, size int, closes bool, arrive func()) {
	n := c.port.network
	t.From, t.To = c.port.node.Name, c.Peer()
	fate := n.fateOf(t)
	if fate.Then != nil {
		defer fate.Then()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	now := n.sim.Elapsed()
	sentBy := c.port.sendMessage(size, now)
	if fate.Drop {
		return
	}
	c.lastArrival = max(c.lastArrival, sentBy+latency+time.Duration(n.rand.Int64N(int64(jitter))))
	deliver := func() {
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
	n.sim.AfterFunc(c.lastArrival-now+fate.Delay, deliver)
	if fate.Duplicate {
		n.sim.AfterFunc(c.lastArrival-now+fate.Delay+latency, deliver)
	}
}
