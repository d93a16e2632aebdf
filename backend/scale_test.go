package backend_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
)

// steadyCluster has executors of one core, on which each task succeeds after a second.
type steadyCluster struct {
	*world
	launches int
	latest   task.ExecutorID
	done     *dag.JobDone
}

func newSteadyCluster(tb testing.TB, seed uint64, executors int, speculation *taskscheduler.Speculation) *steadyCluster {
	c := &steadyCluster{world: newWorld(tb, seed, nil)}
	wait := 3 * time.Second
	c.startSchedulers(backend.EndpointConfig{Config: taskscheduler.Config{
		MaxFailures: 1, MaxTaskSize: 128 << 20, Speculation: speculation,
		LocalityWait: taskscheduler.LocalityWait{Process: wait, Node: wait, Rack: wait},
	}}, dag.New(dag.Config{Driver: backend.Endpoint}))
	for id := range task.ExecutorID(executors) {
		host := fmt.Sprint("h", id)
		offer := executor.RegisterExecutor{Location: task.Location{Executor: id, Address: host + ":1"}, Host: host, Rack: fmt.Sprint("r", id/40), Cores: 1}
		c.addExecutor(host, offer, func(ctx actors.Context, msg any) {
			switch m := msg.(type) {
			case executor.LaunchTask:
				c.launches, c.latest = c.launches+1, id
				ctx.After(time.Second, executor.StatusUpdate{Task: m.Task.ID, Result: task.Result{Fingerprint: 1}})
			case executor.StatusUpdate:
				ctx.Send(backend.Endpoint, m)
			}
		})
		c.run(0)
	}
	return c
}

// submit runs the stage that writes a shuffle of r, up to its first launches.
func (c *steadyCluster) submit(r *dag.RDD) {
	caller := c.spawn("caller", actors.Func(func(_ actors.Context, msg any) {
		if done, ok := msg.(dag.JobDone); ok {
			c.done = &done
		}
	}))
	c.post(caller, scheduler, dag.MapStageSubmitted{Shuffle: &dag.ShuffleDependency{Parent: r, Reducers: 1}})
	c.run(0)
}

func (c *steadyCluster) finish(tasks int) {
	c.run(time.Duration(tasks) * time.Minute)
	if c.done == nil || c.done.Err != nil || c.launches != tasks {
		c.Fatalf("got %+v after %d tasks, want success after %d", c.done, c.launches, tasks)
	}
	if left := c.leftovers(); len(left) > 0 {
		c.Errorf("the tables keep %v", left)
	}
}

func TestALongChainOfShufflesRunsEachStageOnce(t *testing.T) {
	const depth = 2000
	r := &dag.RDD{Partitions: 1}
	for i := 1; i < depth; i++ {
		r = &dag.RDD{ID: task.RDDID(i), Partitions: 1, Shuffles: []*dag.ShuffleDependency{{ID: task.ShuffleID(i), Parent: r, Reducers: 1}}}
	}
	c := newSteadyCluster(t, 1, 1, nil)
	c.submit(r)
	c.finish(depth)
}

func TestALineageThatSharesItselfIsWalkedOnce(t *testing.T) {
	// The source has no host, so the search for one has to go everywhere.
	r, visits := &dag.RDD{Partitions: 1, Hosts: [][]string{nil}}, 0
	const depth = 20
	for i := 1; i <= depth; i++ {
		dep := dag.NarrowDependency{Parent: r, Needs: func(p int) (int, int) { visits++; return p, p + 1 }}
		r = &dag.RDD{ID: task.RDDID(i), Partitions: 1, Narrow: []dag.NarrowDependency{dep, dep}}
	}
	c := newSteadyCluster(t, 1, 1, nil)
	c.submit(r)
	if c.finish(1); visits != 2*depth {
		t.Errorf("%d dependencies were followed %d times", 2*depth, visits)
	}
}

// The scripts cannot show this, because they turn the shuffling of offers off.
func TestASingleTaskMayLandOnAnyExecutor(t *testing.T) {
	used := map[task.ExecutorID]bool{}
	for seed := range uint64(50) {
		c := newSteadyCluster(t, seed, 3, nil)
		c.submit(&dag.RDD{Partitions: 1})
		used[c.latest] = true
	}
	if len(used) != 3 {
		t.Errorf("it landed only on %v", used)
	}
}

// BenchmarkTaskEnd measures all that follows a StatusUpdate, in both schedulers and
// the simulator, up to the next launch. It should not grow with tasks or executors.
func BenchmarkTaskEnd(b *testing.B) {
	for _, size := range []struct{ tasks, executors int }{{1e4, 100}, {1e5, 100}, {1e6, 100}, {1e5, 1e4}, {1e6, 1e4}} {
		for _, mode := range []string{"plain", "preferences", "speculation"} {
			b.Run(fmt.Sprintf("tasks=%d/executors=%d/%s", size.tasks, size.executors, mode), func(b *testing.B) {
				r := &dag.RDD{Partitions: size.tasks}
				var speculation *taskscheduler.Speculation
				switch mode {
				case "preferences": // for half of the hosts, so the others are turned down at first
					for partition := range size.tasks {
						r.Hosts = append(r.Hosts, []string{fmt.Sprint("h", partition%(size.executors/2))})
					}
				case "speculation":
					speculation = &taskscheduler.Speculation{Interval: 100 * time.Millisecond, Quantile: 0.1, Multiplier: 3}
				}
				for b.Loop() {
					b.StopTimer()
					c := newSteadyCluster(b, 1, size.executors, speculation)
					c.submit(r)
					b.StartTimer()
					c.finish(size.tasks)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size.tasks), "ns/task")
			})
		}
	}
}
