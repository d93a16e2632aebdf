package standalone

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv/simnet"
)

// chaos is a cluster with room for exactly what its applications want. Its machines
// check at every launch that nothing is given out twice.
type chaos struct {
	*rig
	random *rand.Rand
	leader string
	// standby says that each new master takes the other address.
	standby bool
}

var (
	chaosWorkers = []string{"w0", "w1", "w2"}
	chaosApps    = []string{"a", "b", "c"}
)

func forEachSeed(t *testing.T, test func(*chaos)) {
	for _, standby := range []bool{false, true} {
		for seed := range uint64(20) {
			t.Run(fmt.Sprintf("standby=%v,seed=%d", standby, seed), func(t *testing.T) {
				c := &chaos{rig: newRig(t, seed), random: rand.New(rand.NewPCG(seed, 0)), leader: "m", standby: standby}
				c.startMaster("m", MasterConfig{Store: &c.store})
				if standby {
					c.url = []string{"m:1", "n:1"}
					c.startMaster("n", MasterConfig{Standby: true})
				}
				for _, name := range chaosWorkers {
					c.addWorker(name, WorkerDescription{Cores: 2, Resources: task.Resources{"gpu": {"0", "1"}}}).linger = c.someTime(time.Second)
				}
				test(c)
			})
		}
	}
}

// someTime is as often a matter of a few messages as of seconds.
func (c *chaos) someTime(most time.Duration) time.Duration {
	if c.random.IntN(2) == 0 {
		most = 8 * hop
	}
	return time.Duration(c.random.Int64N(int64(most)))
}

func (c *chaos) pick(names []string) string { return names[c.random.IntN(len(names))] }

func (c *chaos) submit(name string) {
	c.rig.submit(name, ApplicationDescription{MaxCores: 2, ExecutorCores: 1, ExecutorResources: map[string]int{"gpu": 1}})
}

// changeMaster restarts the master, or has the standby take over from a leader that
// is dead, or hangs and wakes, or goes on unaware.
func (c *chaos) changeMaster() {
	old := c.leader
	if !c.standby {
		c.kill(old)
		c.run(c.someTime(3 * time.Second))
		c.startMaster(old, MasterConfig{Store: &c.store})
		return
	}
	switch c.random.IntN(3) {
	case 0:
		c.kill(old)
	case 1:
		defer c.nodes[old].System().Pause()()
	}
	c.leader = map[string]string{"m": "n", "n": "m"}[old]
	c.startMaster(c.leader, MasterConfig{Standby: true})
	c.run(c.someTime(3 * time.Second))
	c.send(c.leader, MasterName, ElectedLeader{Store: &c.store})
	c.run(c.someTime(3 * time.Second))
}

func (c *chaos) killAnExecutor() {
	if m := c.machines[c.pick(chaosWorkers)]; len(m.alive) > 0 {
		m.exit(keyOf(m.alive[0]), executor.Exit{Code: -1})
	}
}

// wantAllServed lets things settle, and then compares the master's, the machines' and
// the clients' accounts.
func (c *chaos) wantAllServed() {
	c.run(2 * time.Minute)
	running := map[string][]task.ExecutorID{}
	for _, name := range chaosWorkers {
		for _, p := range c.machines[name].alive {
			running[p.App] = append(running[p.App], p.ID)
		}
	}
	for _, name := range chaosApps {
		d := c.drivers[name]
		ids := running[d.client.app]
		unknown := func(id task.ExecutorID) bool { return d.client.executors[id] == nil || slices.Contains(d.removed, id) }
		if d.end != nil || len(ids) != 2 || len(d.client.executors) != 2 || slices.ContainsFunc(ids, unknown) {
			c.t.Errorf("%s runs %v, believes in %v, was told of the end of %v, and ended with %v", name, ids, d.client.executors, d.removed, d.end)
		}
	}
	state := c.masters[c.leader].state()
	idle := func(w WorkerState) bool { return w.CoresUsed != 2 || len(w.ResourcesUsed["gpu"]) != 2 }
	if len(state.Workers) != len(chaosWorkers) || slices.ContainsFunc(state.Workers, idle) {
		c.t.Errorf("the master lists %+v", state.Workers)
	}
}

func TestChangesOfMasterCostNoExecutor(t *testing.T) {
	forEachSeed(t, func(c *chaos) {
		for _, name := range chaosApps {
			c.submit(name)
		}
		c.run(time.Second)
		for range 10 {
			c.changeMaster()
			c.run(c.someTime(15 * time.Second))
		}
		c.wantAllServed()
		if len(c.launched) != 2*len(chaosApps) {
			c.t.Errorf("launched %v", c.launched)
		}
	})
}

func TestNothingIsDoubleBookedWheneverMastersChange(t *testing.T) {
	forEachSeed(t, func(c *chaos) {
		for round := range 12 {
			if round < len(chaosApps) {
				c.submit(chaosApps[round])
			}
			c.killAnExecutor()
			c.run(c.someTime(time.Second))
			c.changeMaster()
			c.killAnExecutor()
			if c.run(c.someTime(15 * time.Second)); round <= len(chaosApps) {
				c.run(2 * time.Second) // a first registration is not tried for ever
			}
		}
		c.wantAllServed()
	})
}

func TestEveryoneAgreesAfterAnySeriesOfFaults(t *testing.T) {
	forEachSeed(t, func(c *chaos) {
		for _, name := range chaosApps {
			c.submit(name)
		}
		c.run(time.Second)
		for range 14 {
			switch node := c.pick(slices.Concat(chaosWorkers, chaosApps, []string{c.leader})); c.random.IntN(6) {
			case 0:
				c.cuts = [][2]string{{node}}
			case 1:
				c.network.Intercept(func(t simnet.Transmission) simnet.Fate { return simnet.Fate{Drop: t.From == node} })
			case 2:
				c.network.Reset(node)
			case 3:
				c.heal()
			case 4:
				c.killAnExecutor()
			case 5:
				c.changeMaster()
			}
			c.run(c.someTime(25 * time.Second))
		}
		c.heal()
		c.wantAllServed()
	})
}

func TestDozensOfCrashesOverALongLifeDoNotEndAnApplication(t *testing.T) {
	for seed := range uint64(20) {
		r, random := newRig(t, seed), rand.New(rand.NewPCG(seed, 0))
		r.startMaster("m", MasterConfig{})
		m, driver := r.addWorker("w0", WorkerDescription{Cores: 1}), r.submit("a", ApplicationDescription{})
		for len(driver.removed) < 60 && driver.end == nil {
			if r.run(time.Duration(random.ExpFloat64() * float64(20*time.Second))); len(m.alive) > 0 {
				m.exit(keyOf(m.alive[0]), executor.Exit{Code: 2})
			}
		}
		r.check(driver.end)
	}
}

func TestFailedStartsOnManyWorkersEndAnApplication(t *testing.T) {
	for cause, c := range map[string]struct {
		crash    *executor.Exit
		maxCores int
	}{"panic: at once": {&executor.Exit{Code: 2, Reason: "panic: at once"}, 3}, "rdd.Init": {}} {
		r := newRig(t, 1)
		r.startMaster("m", MasterConfig{})
		for i := range 12 {
			m := r.addWorker(fmt.Sprint("w", i), WorkerDescription{Cores: 4})
			m.hang, m.crash = true, c.crash
		}
		r.run(moment)
		driver := r.submit("a", ApplicationDescription{ExecutorCores: 1, MaxCores: c.maxCores})
		if r.run(30 * time.Second); driver.end == nil || !strings.Contains(driver.end.Error(), cause) {
			t.Errorf("the application ended with %v, want %q", driver.end, cause)
		}
	}
}

func TestAKilledApplicationStaysDeadWhenItHasBeenForgotten(t *testing.T) {
	r := newRig(t, 1)
	r.startMaster("m", MasterConfig{Store: &r.store})
	killed := r.submit("a", ApplicationDescription{})
	r.run(moment)
	r.cuts = [][2]string{{"a"}}
	r.send("m", MasterName, KillApplication{App: killed.client.app})
	for range retainedApplications {
		r.submit("b", ApplicationDescription{})
		r.run(moment)
		r.check(r.nodes["b"].System().Stop(t.Context(), client))
		r.run(moment)
	}
	r.startMaster("m", MasterConfig{Store: &r.store})
	r.heal()
	if r.run(time.Minute); killed.end == nil || !strings.Contains(killed.end.Error(), "forgotten") {
		t.Errorf("the application ended with %v", killed.end)
	}
	if got := len(r.store.values); got != retainedApplications+1 {
		t.Errorf("the store has %d entries, want the master's and those of %d applications", got, retainedApplications)
	}
}
