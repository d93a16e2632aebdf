package standalone

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/simnet"
)

const (
	gib = 1 << 30
	// hop dwarfs the network's jitter, so that messages arrive in clear waves.
	hop = 5 * time.Millisecond
	// moment is long enough for any exchange of messages, and for no timer.
	moment = 100 * time.Millisecond
)

// rig is the real masters, workers and clients in the simulator, with stand-ins
// for executor processes and for the rest of each driver. Node N is at N:1.
type rig struct {
	t       testing.TB
	world   *sim.Sim
	network *simnet.Network
	store   testStore
	// url lists the masters that workers and clients are given.
	url []string
	// cuts holds the pairs of nodes that cannot talk. An empty second is anyone.
	cuts [][2]string
	// observe sees each message to an endpoint, and each event.
	observe func(from, to string, msg any)

	nodes    map[string]*rpcenv.Env
	masters  map[string]*Master
	machines map[string]*fakeMachine
	drivers  map[string]*fakeDriver
	launched map[ExecutorKey]bool
}

func newRig(t testing.TB, seed uint64) *rig {
	r := &rig{
		t: t, world: sim.New(sim.Config{Seed: seed}), url: []string{"m:1"}, observe: func(string, string, any) {},
		nodes: map[string]*rpcenv.Env{}, masters: map[string]*Master{}, machines: map[string]*fakeMachine{},
		drivers: map[string]*fakeDriver{}, launched: map[ExecutorKey]bool{},
	}
	r.network = simnet.New(r.world)
	r.heal()
	t.Cleanup(func() {
		for name := range r.nodes {
			r.kill(name)
		}
	})
	return r
}

// heal also undoes a test's own use of Intercept.
func (r *rig) heal() {
	r.cuts = nil
	r.network.Intercept(func(t simnet.Transmission) simnet.Fate {
		return simnet.Fate{Delay: hop, Drop: slices.ContainsFunc(r.cuts, func(cut [2]string) bool {
			return slices.Contains([][2]string{{t.From, t.To}, {t.To, t.From}, {t.From}, {t.To}}, cut)
		})}
	})
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) run(d time.Duration) { r.check(r.world.Run(d)) }

// addNode replaces any other of that name.
func (r *rig) addNode(name string) *rpcenv.Env {
	r.kill(name)
	env, err := rpcenv.New(rpcenv.Config{Name: name, Bind: ":1", Network: r.network})
	r.check(err)
	env.System().Subscribe(func(e actors.Event) { r.observe("", name, e.Value) })
	r.nodes[name] = env
	return env
}

func (r *rig) spawn(node, name string, actor actors.Actor) actors.Ref {
	ref, err := r.nodes[node].Spawn(name, actors.Func(func(ctx actors.Context, msg any) {
		if from := ctx.Sender().Address; from != "" {
			r.observe(from, node, msg)
		}
		actor.Receive(ctx, msg)
	}))
	r.check(err)
	return ref
}

func (r *rig) send(node, name string, msg any) {
	r.nodes[node].System().Send(actors.Ref{Name: name}, msg)
}

func (r *rig) kill(node string) {
	if env := r.nodes[node]; env != nil {
		env.Kill(errors.New("killed by the test"))
	}
	if m := r.machines[node]; m != nil {
		m.alive = nil
	}
}

func (r *rig) startMaster(name string, config MasterConfig) {
	r.addNode(name)
	r.masters[name] = NewMaster(config)
	r.spawn(name, MasterName, r.masters[name])
}

// testStore can be slow to say that it has written, or refuse to write.
type testStore struct {
	MemoryStore
	delay  time.Duration
	broken error
}

func (s *testStore) Write(ctx context.Context, election int64, entries []Entry) error {
	if actors.Spend(ctx, s.delay); s.broken != nil {
		return s.broken
	}
	return s.MemoryStore.Write(ctx, election, entries)
}

// fakeMachine is a worker's Launcher. It fails the test if it is given more than it
// has, or an id that has been launched before.
type fakeMachine struct {
	rig   *rig
	name  string
	offer WorkerDescription
	// With hang a new process does not register. With crash it then ends at once.
	hang  bool
	crash *executor.Exit
	// linger is how long a process takes to end when it is killed.
	linger time.Duration

	alive []executor.Identity
}

func (r *rig) addWorker(name string, offer WorkerDescription) *fakeMachine {
	offer.ID, offer.Address, offer.Platform = cmp.Or(offer.ID, name), r.addNode(name).Address(), "linux/test"
	offer.Memory = cmp.Or(offer.Memory, 10*gib)
	m := &fakeMachine{rig: r, name: name, offer: offer}
	r.machines[name] = m
	worker := NewWorker(WorkerConfig{Description: offer, Masters: r.url, Launcher: m})
	r.spawn(name, executor.WorkerEndpointName, actors.Func(func(ctx actors.Context, msg any) {
		if worker.Receive(ctx, msg); msg == (actors.Stopped{}) {
			m.alive = nil
			r.observe("", name, msg)
		}
	}))
	return m
}

func keyOf(identity executor.Identity) ExecutorKey { return ExecutorKey{identity.App, identity.ID} }

func (m *fakeMachine) Launch(_ actors.Context, identity executor.Identity, _ ApplicationDescription) (kill func()) {
	key := keyOf(identity)
	m.alive = append(m.alive, identity)
	if m.rig.launched[key] || m.overbooked() {
		m.rig.t.Errorf("at %v, %s offers %v and runs %v", m.rig.world.Elapsed(), m.name, m.offer, m.alive)
	}
	m.rig.launched[key] = true
	if m.tell(ProcessStarted{key}); !m.hang {
		m.tell(executor.ExecutorRunning(key))
	}
	if m.crash != nil {
		m.exit(key, *m.crash)
	}
	return func() {
		m.rig.world.AfterFunc(m.linger, func() { m.exit(key, executor.Exit{Code: executor.ExitSignalled, Reason: "killed"}) })
	}
}

func (m *fakeMachine) overbooked() bool {
	left, gpus := m.offer, slices.Clone(m.offer.Resources["gpu"])
	for _, p := range m.alive {
		left.Cores, left.Memory = left.Cores-p.Cores, left.Memory-p.Memory
		for _, address := range p.Resources["gpu"] {
			i := slices.Index(gpus, address)
			if i < 0 {
				return true
			}
			gpus = slices.Delete(gpus, i, i+1)
		}
	}
	return left.Cores < 0 || left.Memory < 0
}

func (m *fakeMachine) tell(msg any) { m.rig.send(m.name, executor.WorkerEndpointName, msg) }

func (m *fakeMachine) exit(key ExecutorKey, exit executor.Exit) {
	if i := slices.IndexFunc(m.alive, func(p executor.Identity) bool { return keyOf(p) == key }); i >= 0 {
		m.alive = slices.Delete(m.alive, i, i+1)
		m.tell(ProcessExited{key, exit})
	}
}

// fakeDriver notes what a ClientEndpoint tells the rest of its driver.
type fakeDriver struct {
	client  *ClientEndpoint
	removed []task.ExecutorID
	end     error
}

func (r *rig) submit(name string, app ApplicationDescription) *fakeDriver {
	app.Name, app.Driver = name, r.addNode(name).Address()
	app.ExecutorMemory, app.Platform = cmp.Or(app.ExecutorMemory, gib), cmp.Or(app.Platform, "linux/test")
	d := &fakeDriver{}
	d.client = newClientEndpoint(r.url, app, r.spawn(name, backend.Endpoint.Name, actors.Func(func(_ actors.Context, msg any) {
		switch m := msg.(type) {
		case actors.Started, backend.ManagerAttached:
			return
		case outcome:
			if d.end, msg = m.err, (backend.ApplicationDead{Err: m.err}); m.err == nil {
				return
			}
		case backend.ApplicationDead:
			d.end = m.Err
		case backend.RemoveExecutor:
			d.removed = append(d.removed, m.Executor)
		}
		r.observe("", name, msg)
	})))
	r.drivers[name] = d
	r.spawn(name, client.Name, d.client)
	return d
}
