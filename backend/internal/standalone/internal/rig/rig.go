// Package rig is for tests. It runs the real masters, workers and clients in the simulator.
package rig

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/master"
	"github.com/vonk/vonk/backend/internal/standalone/statestore"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/simnet"
)

const (
	// GiB is a gibibyte.
	GiB = 1 << 30
	// Hop dwarfs the network's jitter, so that messages arrive in clear waves.
	Hop = 5 * time.Millisecond
	// Moment is long enough for any exchange of messages, and for no timer.
	Moment = 100 * time.Millisecond
)

// Rig is the real masters, workers and clients in the simulator, with stand-ins
// for executor processes and for the rest of each driver. Node N is at N:1.
type Rig struct {
	T       testing.TB
	World   *sim.Sim
	Network *simnet.Network
	Store   Store
	// URL lists the masters that workers and clients are given.
	URL []string
	// Cuts holds the pairs of nodes that cannot talk. An empty second is anyone.
	Cuts [][2]string
	// Observe sees each message to an endpoint, and each event.
	Observe func(from, to string, msg any)

	Nodes    map[string]*rpcenv.Env
	Masters  map[string]*master.Master
	Machines map[string]*Machine
	Drivers  map[string]*Driver
	Launched map[standalone.ExecutorKey]bool
	Files    map[string]*Files
	// Attempts lists every launched driver, in order.
	Attempts []*Attempt
	// FirstRelease has new workers launch no drivers.
	FirstRelease bool
}

// New returns an empty world, whose nodes are killed at the end of the test.
func New(t testing.TB, seed uint64) *Rig {
	r := &Rig{
		T: t, World: sim.New(sim.Config{Seed: seed}), URL: []string{"m:1"}, Observe: func(string, string, any) {},
		Nodes: map[string]*rpcenv.Env{}, Masters: map[string]*master.Master{}, Machines: map[string]*Machine{},
		Drivers: map[string]*Driver{}, Launched: map[standalone.ExecutorKey]bool{}, Files: map[string]*Files{},
	}
	r.Network = simnet.New(r.World)
	r.Heal()
	t.Cleanup(func() {
		for name := range r.Nodes {
			r.Kill(name)
		}
	})
	return r
}

// Heal also undoes a test's own use of Intercept.
func (r *Rig) Heal() {
	r.Cuts = nil
	r.Network.Intercept(func(t simnet.Transmission) simnet.Fate {
		return simnet.Fate{Delay: Hop, Drop: r.isCut(t.From, t.To)}
	})
}

func (r *Rig) isCut(a, b string) bool {
	return slices.ContainsFunc(r.Cuts, func(cut [2]string) bool { return slices.Contains([][2]string{{a, b}, {b, a}, {a}, {b}}, cut) })
}

// Check ends the test on an error.
func (r *Rig) Check(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// Run lets virtual time pass.
func (r *Rig) Run(d time.Duration) { r.Check(r.World.Run(d)) }

// AddNode replaces any other of that name.
func (r *Rig) AddNode(name string) *rpcenv.Env {
	r.Kill(name)
	env, err := rpcenv.New(rpcenv.Config{Name: name, Bind: ":1", Network: r.Network})
	r.Check(err)
	env.System().Subscribe(func(e actors.Event) { r.Observe("", name, e.Value) })
	r.Nodes[name] = env
	return env
}

// Spawn starts an actor, and shows Observe the messages that the actor gets from other nodes.
func (r *Rig) Spawn(node, name string, actor actors.Actor) actors.Ref {
	ref, err := r.Nodes[node].Spawn(name, actors.Func(func(ctx actors.Context, msg any) {
		if from := ctx.Sender().Address; from != "" {
			r.Observe(from, node, msg)
		}
		actor.Receive(ctx, msg)
	}))
	r.Check(err)
	return ref
}

// Send delivers a message to an actor, from within its node.
func (r *Rig) Send(node, name string, msg any) {
	r.Nodes[node].System().Send(actors.Ref{Name: name}, msg)
}

// Kill ends a node and its processes, if there is such a node.
func (r *Rig) Kill(node string) {
	if env := r.Nodes[node]; env != nil {
		env.Kill(errors.New("killed by the test"))
	}
	delete(r.Files, node)
	if m := r.Machines[node]; m != nil {
		m.Alive = nil
		for _, a := range m.Drivers() {
			a.Exit = &standalone.DriverExit{Code: -1}
			r.Kill(a.Node)
		}
	}
}

// StartMaster starts a master on a node of that name.
func (r *Rig) StartMaster(name string, config master.Config) {
	r.AddNode(name)
	config.Files = r.newFiles(name)
	r.Masters[name] = master.New(config)
	r.Spawn(name, standalone.MasterName, r.Masters[name])
}

// Store can be slow to say that it has written, or refuse to write.
type Store struct {
	statestore.Memory
	Delay  time.Duration
	Broken error
}

// Write implements statestore.Store.
func (s *Store) Write(ctx context.Context, election int64, entries []statestore.Entry) error {
	if actors.Spend(ctx, s.Delay); s.Broken != nil {
		return s.Broken
	}
	return s.Memory.Write(ctx, election, entries)
}
