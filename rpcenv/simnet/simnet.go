// Package simnet is a network for rpcenv inside a simulation.
//
//	network := simnet.New(sim.New(sim.Config{Seed: 1}))
//	a, err := rpcenv.New(rpcenv.Config{Name: "a", Bind: "a:7000", Network: network})
//
// A frame takes 200 µs plus a seeded jitter of up to 100 µs, and frames on one
// connection keep their order unless a [Fate] delays them. A stream is a direct
// call that costs a round trip and 1 ns a byte. Addresses are just names, and
// there is no secret.
//
// [Network.LimitBandwidth] and [Network.Traffic] show which nodes are hot spots.
// [Network.Inject] runs a fault plan on the network's nodes.
package simnet

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault/inject"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

const (
	latency = 200 * time.Microsecond
	jitter  = 100 * time.Microsecond
	perByte = time.Nanosecond
)

// Transmission is something about to cross the network.
type Transmission = inject.Transmission

// Fate is what happens to a transmission. The zero value delivers it.
type Fate = inject.Fate

// Network is a simulated network, for rpcenv.Config.
type Network struct {
	wire.Socket
	sim *sim.Sim

	// mu guards the network and everything on it. It is never held while a
	// node's code runs.
	mu        sync.Mutex
	rand      *rand.Rand
	listeners map[string]*port
	nodes     map[string]*port
	serial    int
	injection *Injection
	// bandwidth is in bytes a second, or zero for no limit.
	bandwidth int64
	sent      map[string]*Traffic

	// fate is called without the lock, because a fault may close a port.
	fate atomic.Pointer[func(Transmission) Fate]
}

// New returns a network with no nodes.
func New(world *sim.Sim) *Network {
	n := &Network{sim: world, rand: world.NewRand(), listeners: map[string]*port{}, nodes: map[string]*port{}, sent: map[string]*Traffic{}}
	n.Socket = wire.NewSocket(n.attach)
	return n
}

// Intercept lets f decide the fate of every later transmission. It acts underneath the links,
// which resend the frames that f drops. It replaces an earlier f, or a fault plan.
func (n *Network) Intercept(f func(Transmission) Fate) { n.fate.Store(&f) }

func (n *Network) fateOf(t Transmission) Fate {
	if f := n.fate.Load(); f != nil {
		return (*f)(t)
	}
	return Fate{}
}

// Reset drops the connections of the named node, as a firewall might. The node's links
// reconnect by themselves.
func (n *Network) Reset(node string) {
	if p := n.node(node); p != nil {
		for _, c := range p.inOrder() {
			c.Close()
			n.sim.AfterFunc(0, func() { c.receiver.Closed(c, errDropped) })
		}
	}
}

func (n *Network) node(name string) *port {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.nodes[name]
}

// World returns the simulation. Package rpcenv runs each node's actors in it.
func (n *Network) World() actors.World { return n.sim }

func (n *Network) attach(node wire.Node) (wire.Port, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.sent[node.Name] == nil {
		n.sent[node.Name] = &Traffic{}
	}
	p := &port{network: n, node: node, conns: map[*conn]struct{}{}, sent: n.sent[node.Name]}
	if n.nodes[node.Name] = p; n.injection != nil {
		n.injection.listenTo(node)
	}
	if node.Bind == "" {
		return p, nil
	}
	host, number, err := net.SplitHostPort(node.Bind)
	if err != nil {
		return nil, fmt.Errorf("cannot listen: %w", err)
	}
	if number == "0" {
		n.serial++
		number = fmt.Sprint(40000 + n.serial)
	}
	p.address = net.JoinHostPort(cmp.Or(host, node.Name), number)
	if n.listeners[p.address] != nil {
		return nil, fmt.Errorf("cannot listen on %s: address already in use", p.address)
	}
	n.listeners[p.address] = p
	return p, nil
}
