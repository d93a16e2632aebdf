package standalone

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/simnet"
)

const (
	gib           = 1 << 30
	masterAddress = "master:1"
	// moment is long enough for any exchange of messages, and for no timer.
	moment = 100 * time.Millisecond
)

// rig is the real master, workers and clients in the simulator, with stand-ins
// for executor processes and for the rest of each driver.
type rig struct {
	t       *testing.T
	world   *sim.Sim
	network *simnet.Network
	master  *Master
	nodes   map[string]*rpcenv.Env
	workers []*fakeMachine
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, world: sim.New(sim.Config{Seed: 1}), nodes: map[string]*rpcenv.Env{}}
	r.network = simnet.New(r.world)
	return r
}

// newCluster starts a master, and a worker with 10 GiB for each number of cores.
func newCluster(t *testing.T, config MasterConfig, cores ...int) *rig {
	r := newRig(t)
	r.startMaster(config)
	for i, n := range cores {
		r.addWorker(fmt.Sprint("w", i), n)
	}
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) run(d time.Duration) { r.check(r.world.Run(d)) }

func (r *rig) addNode(name string) *rpcenv.Env {
	env, err := rpcenv.New(rpcenv.Config{Name: name, Bind: ":1", Network: r.network})
	r.check(err)
	r.nodes[name] = env
	return env
}

func (r *rig) spawn(env *rpcenv.Env, name string, actor actors.Actor) actors.Ref {
	ref, err := env.Spawn(name, actor)
	r.check(err)
	r.run(moment)
	return ref
}

func (r *rig) kill(node string) { r.nodes[node].Kill(errors.New("killed by the test")) }

// isolate drops all traffic of some nodes, and none of the others'.
func (r *rig) isolate(nodes ...string) {
	r.network.Intercept(func(t simnet.Transmission) simnet.Fate {
		return simnet.Fate{Drop: slices.Contains(nodes, t.From) || slices.Contains(nodes, t.To)}
	})
}

func (r *rig) startMaster(config MasterConfig) {
	r.master = NewMaster(config)
	r.spawn(r.addNode("master"), MasterName, r.master)
}

// wantCores compares what the master has given away of each worker.
func (r *rig) wantCores(want ...int) {
	r.t.Helper()
	var used []int
	for _, w := range r.master.state().Workers {
		used = append(used, w.CoresUsed)
	}
	if !slices.Equal(used, want) {
		r.t.Errorf("at %v the cores in use are %v, want %v", r.world.Elapsed(), used, want)
	}
}

func (r *rig) wantError(err error, part string) {
	r.t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		r.t.Errorf("at %v the error is %v, want one with %q", r.world.Elapsed(), err, part)
	}
}

// fakeMachine is a worker's Launcher.
type fakeMachine struct {
	system *actors.System
	// crash is how new processes end before they register. With hang they do neither.
	crash *executor.Exit
	hang  bool

	launches int
	alive    []ExecutorKey
	failure  error
}

func (r *rig) addWorker(name string, cores int) *fakeMachine {
	env := r.addNode(name)
	m := &fakeMachine{system: env.System()}
	env.System().Subscribe(func(e actors.Event) {
		if failed, ok := e.Value.(WorkerFailed); ok {
			m.failure = failed.Err
		}
	})
	r.workers = append(r.workers, m)
	r.spawn(env, executor.WorkerEndpointName, NewWorker(WorkerConfig{
		Description: WorkerDescription{Address: env.Address(), Cores: cores, Memory: 10 * gib, Platform: Platform},
		Masters:     []string{masterAddress}, Launcher: m,
	}))
	return m
}

func (m *fakeMachine) Launch(_ actors.Context, identity executor.Identity, _ ApplicationDescription) (kill func()) {
	key := ExecutorKey{identity.App, identity.ID}
	m.launches, m.alive = m.launches+1, append(m.alive, key)
	m.tell(ProcessStarted{key})
	if m.crash != nil {
		m.exit(key, *m.crash)
	} else if !m.hang {
		m.tell(executor.ExecutorRunning(key))
	}
	return func() { m.exit(key, executor.Exit{Code: executor.ExitSignalled, Reason: "killed"}) }
}

func (m *fakeMachine) tell(msg any) {
	m.system.Send(actors.Ref{Name: executor.WorkerEndpointName}, msg)
}

func (m *fakeMachine) exit(key ExecutorKey, exit executor.Exit) {
	if i := slices.Index(m.alive, key); i >= 0 {
		m.alive = slices.Delete(m.alive, i, i+1)
		m.tell(ProcessExited{key, exit})
	}
}

// fakeDriver notes what a ClientEndpoint tells the rest of its driver.
type fakeDriver struct {
	system        *actors.System
	removed       []backend.RemoveExecutor
	end, stranded error
}

func (r *rig) submit(app ApplicationDescription) *fakeDriver {
	app.Name, app.ExecutorMemory, app.Platform = cmp.Or(app.Name, "app"), cmp.Or(app.ExecutorMemory, gib), cmp.Or(app.Platform, Platform)
	env := r.addNode(app.Name)
	d := &fakeDriver{system: env.System()}
	r.spawn(env, client.Name, newClientEndpoint([]string{masterAddress}, app, r.spawn(env, backend.Endpoint.Name, d)))
	return d
}

func (d *fakeDriver) Receive(_ actors.Context, msg any) {
	switch m := msg.(type) {
	case outcome:
		d.end = m.err
	case backend.ApplicationDead:
		d.end = m.Err
	case backend.ManagerAttached:
		d.stranded = nil
	case backend.ManagerUnreachable:
		d.stranded = m.Err
	case backend.RemoveExecutor:
		d.removed = append(d.removed, m)
	}
}
