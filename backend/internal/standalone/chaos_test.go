package standalone_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/internal/rig"
	"github.com/vonk/vonk/backend/internal/standalone/master"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv/simnet"
)

// chaos is a cluster with room for exactly what its applications want. Its machines
// check at every launch that nothing is given out twice.
type chaos struct {
	*rig.Rig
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
				c := &chaos{Rig: rig.New(t, seed), random: rand.New(rand.NewPCG(seed, 0)), leader: "m", standby: standby}
				c.StartMaster("m", master.Config{Store: &c.Store})
				if standby {
					c.URL = []string{"m:1", "n:1"}
					c.StartMaster("n", master.Config{Standby: true})
				}
				for _, name := range chaosWorkers {
					c.AddWorker(name, standalone.WorkerDescription{Cores: 2, Resources: task.Resources{"gpu": {"0", "1"}}}).Linger = c.someTime(time.Second)
				}
				test(c)
			})
		}
	}
}

// someTime is as often a matter of a few messages as of seconds.
func (c *chaos) someTime(most time.Duration) time.Duration {
	if c.random.IntN(2) == 0 {
		most = 8 * rig.Hop
	}
	return time.Duration(c.random.Int64N(int64(most)))
}

func (c *chaos) pick(names []string) string { return names[c.random.IntN(len(names))] }

func (c *chaos) submitApp(name string) {
	c.Submit(name, standalone.ApplicationDescription{MaxCores: 2, ExecutorCores: 1, ExecutorResources: map[string]int{"gpu": 1}})
}

// changeMaster restarts the master, or has the standby take over from a leader that
// is dead, or hangs and wakes, or goes on unaware.
func (c *chaos) changeMaster() {
	old := c.leader
	if !c.standby {
		c.Kill(old)
		c.Run(c.someTime(3 * time.Second))
		c.StartMaster(old, master.Config{Store: &c.Store})
		return
	}
	switch c.random.IntN(3) {
	case 0:
		c.Kill(old)
	case 1:
		defer c.Nodes[old].System().Pause()()
	}
	c.leader = map[string]string{"m": "n", "n": "m"}[old]
	c.StartMaster(c.leader, master.Config{Standby: true})
	c.Run(c.someTime(3 * time.Second))
	c.Send(c.leader, standalone.MasterName, master.ElectedLeader{Store: &c.Store})
	c.Run(c.someTime(3 * time.Second))
}

func (c *chaos) killAnExecutor() {
	if m := c.Machines[c.pick(chaosWorkers)]; len(m.Alive) > 0 {
		m.Exit(rig.KeyOf(m.Alive[0]), executor.Exit{Code: -1})
	}
}

// wantAllServed lets things settle, and then compares the master's, the machines' and
// the clients' accounts.
func (c *chaos) wantAllServed() {
	c.Run(2 * time.Minute)
	running := map[string][]task.ExecutorID{}
	for _, name := range chaosWorkers {
		for _, p := range c.Machines[name].Alive {
			running[p.App] = append(running[p.App], p.ID)
		}
	}
	for _, name := range chaosApps {
		d := c.Drivers[name]
		ids, known := running[d.Client.App()], d.Client.Executors().Executors
		unknown := func(id task.ExecutorID) bool { return !slices.Contains(known, id) || slices.Contains(d.Removed, id) }
		if d.End != nil || len(ids) != 2 || len(known) != 2 || slices.ContainsFunc(ids, unknown) {
			c.T.Errorf("%s runs %v, believes in %v, was told of the end of %v, and ended with %v", name, ids, known, d.Removed, d.End)
		}
	}
	state := c.Masters[c.leader].State()
	idle := func(w standalone.WorkerState) bool { return w.CoresUsed != 2 || len(w.ResourcesUsed["gpu"]) != 2 }
	if len(state.Workers) != len(chaosWorkers) || slices.ContainsFunc(state.Workers, idle) {
		c.T.Errorf("the master lists %+v", state.Workers)
	}
}

func TestChangesOfMasterCostNoExecutor(t *testing.T) {
	forEachSeed(t, func(c *chaos) {
		for _, name := range chaosApps {
			c.submitApp(name)
		}
		c.Run(time.Second)
		for range 10 {
			c.changeMaster()
			c.Run(c.someTime(15 * time.Second))
		}
		c.wantAllServed()
		if len(c.Launched) != 2*len(chaosApps) {
			c.T.Errorf("launched %v", c.Launched)
		}
	})
}

func TestNothingIsDoubleBookedWheneverMastersChange(t *testing.T) {
	forEachSeed(t, func(c *chaos) {
		for round := range 12 {
			if round < len(chaosApps) {
				c.submitApp(chaosApps[round])
			}
			c.killAnExecutor()
			c.Run(c.someTime(time.Second))
			c.changeMaster()
			c.killAnExecutor()
			if c.Run(c.someTime(15 * time.Second)); round <= len(chaosApps) {
				c.Run(2 * time.Second) // a first registration is not tried for ever
			}
		}
		c.wantAllServed()
	})
}

func TestEveryoneAgreesAfterAnySeriesOfFaults(t *testing.T) {
	forEachSeed(t, func(c *chaos) {
		for _, name := range chaosApps {
			c.submitApp(name)
		}
		c.Run(time.Second)
		for range 14 {
			switch node := c.pick(slices.Concat(chaosWorkers, chaosApps, []string{c.leader})); c.random.IntN(6) {
			case 0:
				c.Cuts = [][2]string{{node}}
			case 1:
				c.Network.Intercept(func(t simnet.Transmission) simnet.Fate { return simnet.Fate{Drop: t.From == node} })
			case 2:
				c.Network.Reset(node)
			case 3:
				c.Heal()
			case 4:
				c.killAnExecutor()
			case 5:
				c.changeMaster()
			}
			c.Run(c.someTime(25 * time.Second))
		}
		c.Heal()
		c.wantAllServed()
	})
}
