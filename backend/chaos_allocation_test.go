package backend_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// The time-outs are those of tasks, so releases cross launches, new jobs and losses.
// Without faults, no task may fail: not even one that reads what has expired.
func TestExecutorsComeAndGoUnderOverlappingJobs(t *testing.T) {
	for seed := range *chaosSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, calm := rand.New(rand.NewPCG(seed, 1)), seed%2 == 0
			idle, least := pick(random, 200*time.Millisecond, time.Second), random.IntN(2)
			config := backend.Allocation{
				Min: least, Initial: least, Max: pick(random, 1, 3, 8), Slots: 1, Ratio: pick(random, 0.5, 1),
				BacklogTimeout: 200 * time.Millisecond, SustainedTimeout: 200 * time.Millisecond,
				IdleTimeout: idle, CachedTimeout: idle, ShuffleTimeout: pick(random, idle, time.Minute),
			}
			c := newChaos(t, seed, &config)
			if calm {
				c.faults = 0
				clear(c.unsteady)
			}
			c.driver.System().Subscribe(func(event actors.Event) {
				switch e := event.Value.(type) {
				case backend.ExecutorsRequested:
					if e.Total < config.Min || e.Total > config.Max {
						t.Errorf("it asks for %d executors, with %+v", e.Total, config)
					}
				case dag.TaskEnd:
					if calm && e.Failure != "" && e.Failure != task.Killed {
						t.Errorf("task %d fails: %s", e.Task, e.Error)
					}
				}
			})
			c.spawn("manager", actors.Func(c.manage))
			if c.runJobs(); c.wanted != config.Min {
				t.Errorf("%d executors are left, want %d", c.wanted, config.Min)
			}
		})
	}
}

// manage plays the cluster manager.
func (c *chaos) manage(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case actors.Started:
		ctx.Send(backend.Endpoint, backend.ManagerAttached{})
	case backend.RequestExecutors:
		c.total = &m.Total
		c.fill()
	case backend.KillExecutors:
		for _, id := range m.Executors {
			e := c.executors[id]
			if len(e.running) > 0 && !e.dead {
				c.Errorf("executor %d is released with %d tasks", id, len(e.running))
			}
			e.dead = true
			e.replace()
		}
	}
}

func (c *chaos) fill() {
	for ; c.wanted < *c.total; c.wanted++ {
		c.sim.AfterFunc(pick(c.random, 0, time.Second), c.startExecutor)
	}
}
