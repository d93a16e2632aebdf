package backend_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/simnet"
)

var scheduler = actors.Ref{Name: dag.Name}

// world is a simulation with a driver's node in it.
type world struct {
	testing.TB
	sim     *sim.Sim
	network rpcenv.Network
	driver  *rpcenv.Env
}

// newWorld's network is passed through wrap, if that is given.
func newWorld(tb testing.TB, seed uint64, wrap func(rpcenv.Network) rpcenv.Network) *world {
	w := &world{TB: tb, sim: sim.New(sim.Config{Seed: seed})}
	if w.network = simnet.New(w.sim); wrap != nil {
		w.network = wrap(w.network)
	}
	w.driver = w.node("driver:1")
	return w
}

func (w *world) must(err error) {
	if err != nil {
		w.Helper()
		w.Fatal(err)
	}
}

func (w *world) node(address string) *rpcenv.Env {
	env, err := rpcenv.New(rpcenv.Config{Name: address, Bind: address, Network: w.network})
	w.must(err)
	w.Cleanup(func() { env.Kill(actors.ErrStopped) })
	return env
}

func (w *world) spawn(name string, actor actors.Actor) actors.Ref {
	ref, err := w.driver.Spawn(name, actor)
	w.must(err)
	return ref
}

func (w *world) run(d time.Duration) { w.must(w.sim.Run(d)) }

func (w *world) post(from, to actors.Ref, msg any) {
	w.driver.System().Post(actors.Envelope{From: from, To: to, Message: msg})
}

func (w *world) startSchedulers(tasks backend.EndpointConfig, stages actors.Actor) {
	w.spawn(backend.Endpoint.Name, backend.NewDriverEndpoint(tasks, blocks.NewManager(w.driver, blocks.Config{})))
	w.spawn(scheduler.Name, stages)
}

// addExecutor registers a stand-in, which passes every message on to handle.
func (w *world) addExecutor(name string, offer executor.RegisterExecutor, handle actors.Func) actors.Ref {
	return w.spawn(name, actors.Func(func(ctx actors.Context, msg any) {
		switch msg.(type) {
		case actors.Started:
			ctx.Send(backend.Endpoint, offer)
		case executor.RegisteredExecutor:
			ctx.Reply(executor.LaunchedExecutor{})
		}
		handle(ctx, msg)
	}))
}

// leftovers counts what is in the tables of both schedulers.
func (w *world) leftovers() dag.Leftovers {
	inbox, err := w.driver.System().NewInbox()
	w.must(err)
	defer inbox.Close()
	all := dag.Leftovers{}
	for _, ref := range []actors.Ref{scheduler, backend.Endpoint} {
		inbox.Send(ref, dag.CountLeftovers{})
		reply, err := inbox.Next(w.Context())
		w.must(err)
		for table, size := range reply.(dag.Leftovers) {
			all[table] += size
		}
	}
	return all
}

// unshuffled is a network whose actors always draw the highest number, so the
// order in which executors are offered does not depend on the seed.
type unshuffled struct{ rpcenv.Network }

func (n unshuffled) World() actors.World { return unshuffledWorld{n.Network.World()} }

type unshuffledWorld struct{ actors.World }

func (w unshuffledWorld) NewRand() *rand.Rand { return rand.New(w) }

func (unshuffledWorld) Uint64() uint64 { return math.MaxUint64 }

func numbers(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}
