package inprocess

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/internal/rig"
	"github.com/vonk/vonk/backend/internal/standalone/shuffleservice"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// startCluster runs a Cluster of two-core workers on the rig's network and machines.
func startCluster(r *rig.Rig, workers int, app standalone.ApplicationDescription) *Cluster {
	app.ExecutorMemory, app.Platform = rig.GiB, standalone.Platform
	c := &Cluster{Workers: workers, Cores: 2, Memory: 2 * rig.GiB, Application: app, Join: func(node *rpcenv.Config) { node.Network = r.Network }}
	c.NewLauncher = func(env *rpcenv.Env, _ *shuffleservice.Service) standalone.Launcher {
		name, _, _ := net.SplitHostPort(env.Address())
		var i int
		_, err := fmt.Sscanf(name, "worker/%d", &i)
		r.Check(err)
		r.Nodes[name] = env
		r.Machines[name] = &rig.Machine{Rig: r, Name: name, Offer: standalone.WorkerDescription{Cores: c.Cores, Memory: c.Memory, Resources: c.resources(i)}}
		return r.Machines[name]
	}
	c.Configure(&rpcenv.Config{}, nil)
	r.Check(c.Start(r.T.Context(), &backend.Driver{Env: r.AddNode("driver")}))
	r.Run(rig.Moment)
	return c
}

func wantExecutors(r *rig.Rig, worker string, want ...string) {
	r.T.Helper()
	var got []string
	for _, p := range r.Machines[worker].Alive {
		got = append(got, fmt.Sprint(p.ID, p.Resources["gpu"]))
	}
	if !slices.Equal(got, want) {
		r.T.Errorf("at %v, %s runs %v, want %v", r.World.Elapsed(), worker, got, want)
	}
}

func TestAClustersNodesCanBeKilledAndStartedAgain(t *testing.T) {
	r := rig.New(t, 1)
	c := startCluster(r, 2, standalone.ApplicationDescription{ExecutorCores: 1, ExecutorResources: map[string]int{"gpu": 2}})
	wantExecutors(r, "worker/0", "0 [0 1]", "1 [2 3]")
	wantExecutors(r, "worker/1", "2 [4 5]", "3 [6 7]")

	for _, name := range []string{"master", "worker/1"} {
		address := c.Node(name).Address()
		c.Node(name).Kill(errors.New("killed by the test"))
		r.Run(5 * time.Second)
		r.Check(c.Restart(name))
		if r.Run(time.Minute); c.Node(name).Address() != address {
			t.Errorf("%s has moved from %s to %s", name, address, c.Node(name).Address())
		}
	}
	wantExecutors(r, "worker/0", "0 [0 1]", "1 [2 3]")
	wantExecutors(r, "worker/1", "4 [4 5]", "5 [6 7]")
	if err := c.Restart("worker/2"); err == nil || c.Node("worker/2") != nil {
		t.Error("a node that does not exist was found")
	}
	r.Check(c.Stop(t.Context()))
}

func TestAClusterStartsItsWorkersTogetherAndExecutorNOnWorkerN(t *testing.T) {
	const workers = 300
	r := rig.New(t, 1)
	c := startCluster(r, workers, standalone.ApplicationDescription{})
	// One after another, each would add the heartbeats of all before it.
	if r.World.Elapsed() > workers*rig.Hop {
		t.Errorf("the start took %v of virtual time", r.World.Elapsed())
	}
	for i := range workers {
		if alive := r.Machines[workerName(i)].Alive; len(alive) != 1 || alive[0].ID != task.ExecutorID(i) {
			t.Fatalf("worker %d runs %v", i, alive)
		}
	}
	r.Check(c.Stop(t.Context()))
}

// BenchmarkCluster reports the real time per worker, which should not grow with
// their number, to start a cluster and to replace half as many executors.
func BenchmarkCluster(b *testing.B) {
	for _, workers := range []int{1000, 10_000} {
		for name, maxCores := range map[string]int{"uncapped": 0, "capped": workers / 2} {
			b.Run(fmt.Sprintf("%s/%d", name, workers), func(b *testing.B) {
				var starting, replacing time.Duration
				for b.Loop() {
					r, began := rig.New(b, 1), time.Now()
					c := startCluster(r, workers, standalone.ApplicationDescription{MaxCores: maxCores})
					starting += time.Since(began)
					r.Run(5 * time.Second) // the master replaces an executor that has lasted this long without a pause
					began = time.Now()
					for i := range workers / 2 {
						m := r.Machines[workerName(i)]
						m.Exit(rig.KeyOf(m.Alive[0]), executor.Exit{Code: -1})
					}
					r.Run(rig.Moment)
					replacing += time.Since(began)
					c.Node(standalone.MasterName).Kill(errors.New("the benchmark is over"))
				}
				b.ReportMetric(float64(starting.Microseconds())/float64(b.N*workers), "µs/worker")
				b.ReportMetric(float64(replacing.Microseconds())/float64(b.N*workers/2), "µs/replacement")
			})
		}
	}
}
