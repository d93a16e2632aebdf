package standalone

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// startCluster runs a Cluster of two-core workers on the rig's network and machines.
func (r *rig) startCluster(workers int, app ApplicationDescription) *Cluster {
	app.ExecutorMemory, app.Platform = gib, Platform
	c := &Cluster{Workers: workers, Cores: 2, Memory: 2 * gib, Application: app, Join: func(node *rpcenv.Config) { node.Network = r.network }}
	c.NewLauncher = func(env *rpcenv.Env) Launcher {
		name, _, _ := net.SplitHostPort(env.Address())
		var i int
		_, err := fmt.Sscanf(name, "worker/%d", &i)
		r.check(err)
		r.nodes[name] = env
		r.machines[name] = &fakeMachine{rig: r, name: name, offer: WorkerDescription{Cores: c.Cores, Memory: c.Memory, Resources: c.resources(i)}}
		return r.machines[name]
	}
	c.Configure(&rpcenv.Config{}, nil)
	r.check(c.Start(r.t.Context(), &backend.Driver{Env: r.addNode("driver")}))
	r.run(moment)
	return c
}

func (r *rig) wantExecutors(worker string, want ...string) {
	r.t.Helper()
	var got []string
	for _, p := range r.machines[worker].alive {
		got = append(got, fmt.Sprint(p.ID, p.Resources["gpu"]))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("at %v, %s runs %v, want %v", r.world.Elapsed(), worker, got, want)
	}
}

func TestAClustersNodesCanBeKilledAndStartedAgain(t *testing.T) {
	r := newRig(t, 1)
	c := r.startCluster(2, ApplicationDescription{ExecutorCores: 1, ExecutorResources: map[string]int{"gpu": 2}})
	r.wantExecutors("worker/0", "0 [0 1]", "1 [2 3]")
	r.wantExecutors("worker/1", "2 [4 5]", "3 [6 7]")

	for _, name := range []string{"master", "worker/1"} {
		address := c.Node(name).Address()
		c.Node(name).Kill(errors.New("killed by the test"))
		r.run(5 * time.Second)
		r.check(c.Restart(name))
		if r.run(time.Minute); c.Node(name).Address() != address {
			t.Errorf("%s has moved from %s to %s", name, address, c.Node(name).Address())
		}
	}
	r.wantExecutors("worker/0", "0 [0 1]", "1 [2 3]")
	r.wantExecutors("worker/1", "4 [4 5]", "5 [6 7]")
	if err := c.Restart("worker/2"); err == nil || c.Node("worker/2") != nil {
		t.Error("a node that does not exist was found")
	}
	r.check(c.Stop(t.Context()))
}

func TestAClusterStartsItsWorkersTogetherAndExecutorNOnWorkerN(t *testing.T) {
	const workers = 300
	r := newRig(t, 1)
	c := r.startCluster(workers, ApplicationDescription{})
	// One after another, each would add the heartbeats of all before it.
	if r.world.Elapsed() > workers*hop {
		t.Errorf("the start took %v of virtual time", r.world.Elapsed())
	}
	for i := range workers {
		if alive := r.machines[workerName(i)].alive; len(alive) != 1 || alive[0].ID != task.ExecutorID(i) {
			t.Fatalf("worker %d runs %v", i, alive)
		}
	}
	r.check(c.Stop(t.Context()))
}

// BenchmarkCluster reports the real time per worker, which should not grow with
// their number, to start a cluster and to replace half as many executors.
func BenchmarkCluster(b *testing.B) {
	for _, workers := range []int{1000, 10_000} {
		for name, maxCores := range map[string]int{"uncapped": 0, "capped": workers / 2} {
			b.Run(fmt.Sprintf("%s/%d", name, workers), func(b *testing.B) {
				var starting, replacing time.Duration
				for b.Loop() {
					r, began := newRig(b, 1), time.Now()
					c := r.startCluster(workers, ApplicationDescription{MaxCores: maxCores})
					starting += time.Since(began)
					r.run(provenAfter)
					began = time.Now()
					for i := range workers / 2 {
						m := r.machines[workerName(i)]
						m.exit(keyOf(m.alive[0]), executor.Exit{Code: -1})
					}
					r.run(moment)
					replacing += time.Since(began)
					c.Node(MasterName).Kill(errors.New("the benchmark is over"))
				}
				b.ReportMetric(float64(starting.Microseconds())/float64(b.N*workers), "µs/worker")
				b.ReportMetric(float64(replacing.Microseconds())/float64(b.N*workers/2), "µs/replacement")
			})
		}
	}
}
