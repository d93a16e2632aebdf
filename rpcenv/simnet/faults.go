package simnet

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/fault/inject"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

// ErrKilled is the reason that a node ended, if a fault plan killed it.
var ErrKilled = errors.New("killed by a fault plan")

// Injection is a fault plan that is running on a network.
type Injection struct {
	network  *Network
	topics   *inject.Vocabulary
	injector *inject.Injector

	mu     sync.Mutex
	events []actors.Event
}

// Inject runs a fault plan on the network. The nodes that the plan names must exist already.
// The plan's times count from now. A network runs one plan at a time.
//
// A rule's On can name any message that was given to rpcenv.Register. It can also name an
// event that endpoints publish, if events has a value of that type. The targets are node/NAME,
// sender and receiver, where the sender of an event is the node that published it. The faults
// are kill, pause, slow, partition, disconnect, drop, delay and duplicate.
func (n *Network) Inject(plan fault.Plan, events ...any) (*Injection, error) {
	var types []reflect.Type
	for _, event := range events {
		types = append(types, reflect.TypeOf(event))
	}
	in := &Injection{network: n, topics: inject.NewVocabulary(types, rpcenv.Registered())}
	in.injector = inject.New(inject.Config{Site: site{in}, World: n.sim, Seed: n.sim.Seed()})
	if err := in.injector.Add(plan); err != nil {
		return nil, err
	}
	n.mu.Lock()
	if n.injection != nil {
		n.mu.Unlock()
		return nil, errors.New("the network has a fault plan already: stop that first")
	}
	n.injection = in
	for _, p := range n.nodes {
		in.listenTo(p.node)
	}
	n.mu.Unlock()
	n.Intercept(in.injector.Fate)
	in.injector.Begin()
	return in, nil
}

func (in *Injection) listenTo(node wire.Node) {
	node.System.Subscribe(func(e actors.Event) { in.injector.Observe(inject.Occurrence{Value: e.Value, Sender: node.Name}) })
}

// Events returns what the plan has done so far: each Value is a
// fault.FaultInjected, FaultHealed or FaultMissed. They are also in the trace.
func (in *Injection) Events() []actors.Event {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.events)
}

// Stop lifts the faults in force, though killed nodes stay dead. Its error has a
// fault.FaultMissed for each rule that never fired, or did not find its target.
func (in *Injection) Stop() (err error) {
	in.injector.Close()
	in.network.mu.Lock()
	if in.network.injection == in {
		in.network.injection = nil
	}
	in.network.mu.Unlock()
	for _, e := range in.Events() {
		if missed, ok := e.Value.(fault.FaultMissed); ok {
			err = errors.Join(err, missed)
		}
	}
	return err
}

// site implements inject.Site. It is a separate type so that Injection does not export those methods.
type site struct{ *Injection }

func (s site) Topics() *inject.Vocabulary { return s.topics }
func (site) Machine(string) string        { return "" }

func (s site) Admit(r *fault.Rule, _ *inject.Topic) (field string, _ error) {
	switch r.Do {
	case fault.Kill, fault.Pause, fault.Slow, fault.Partition, fault.Disconnect, fault.Drop, fault.Delay, fault.Duplicate:
	default:
		return "do", fmt.Errorf("%s needs a cluster; on plain nodes choose from kill, pause, slow, partition, disconnect, drop, delay, duplicate", r.Do)
	}
	if r.Do == fault.Kill && r.For != 0 {
		return "for", errors.New("the network cannot start a node again, so kill takes no for: make the node anew yourself")
	}
	if slices.Contains([]string{"", "sender", "receiver"}, r.Target) {
		return "", nil
	}
	return "target", s.Knows(strings.TrimPrefix(r.Target, "node/"))
}

func (s site) Knows(node string) error {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	if s.network.nodes[node] != nil {
		return nil
	}
	return fmt.Errorf("the network has no node named %q; choose from node/%s", node, strings.Join(slices.Sorted(maps.Keys(s.network.nodes)), ", node/"))
}

func (site) Resolve(node string, _ func(int) int) (string, error) { return node, nil }

func (s site) Apply(f inject.Fault) (heal func(), _ error) {
	p := s.network.node(f.Node)
	if p == nil && f.Node != "" {
		return nil, fmt.Errorf("node/%s was not running", f.Node)
	}
	switch f.Do {
	case fault.Kill:
		p.node.Kill(ErrKilled)
	case fault.Pause:
		heal = p.node.System.Pause()
	case fault.Slow:
		heal = p.node.System.Slow(f.Factor)
	case fault.Disconnect:
		s.network.Reset(f.Node)
	default:
	}
	return heal, nil
}

func (s site) Announce(event any) {
	s.network.sim.Handling("network", "", "", "faults", event)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, actors.Event{Time: s.network.sim.Now(), Value: event})
}
