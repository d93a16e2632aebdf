package standalone_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/internal/rig"
)

// The machines check at each launch that there is room, and that no attempt's number comes twice.
func TestASupervisedDriverSucceedsOnceAfterAnySeriesOfFaults(t *testing.T) {
	names := []string{"a", "b"}
	forEachSeed(t, func(c *chaos) {
		gaveUp := map[string]bool{}
		c.Observe = func(_, node string, msg any) {
			switch msg.(type) {
			case standalone.WorkerFailed:
				gaveUp[node] = true
			case standalone.RegisteredWorker:
				gaveUp[node] = false
			}
		}
		c.Run(time.Second)
		for _, name := range names {
			c.HandOver(c.leader, name, standalone.DriverDescription{MaxAttempts: 100})
			c.Run(rig.Moment)
		}
		for round := range 16 {
			c.injectAmongDrivers(round)
			c.Run(c.someTime(25 * time.Second))
		}
		c.Heal()
		c.Run(time.Minute)
		for _, name := range chaosWorkers {
			if gaveUp[name] { // a new worker exits if it finds no master, and its service manager starts it again
				c.AddWorker(name, standalone.WorkerDescription{ID: name + "-last", Cores: 2})
			}
		}
		c.Run(time.Minute)

		alive := c.aliveDrivers()
		state := c.Masters[c.leader].State()
		for _, name := range names {
			i := slices.IndexFunc(alive, func(a *rig.Attempt) bool { return a.Driver.Name == name })
			if i < 0 || len(alive) != len(names) || c.Drivers[alive[i].Node].End != nil || len(c.Drivers[alive[i].Node].Client.Executors().Executors) != 1 {
				c.T.Fatalf("%d drivers are alive, and %s has none with an executor: %+v", len(alive), name, state)
			}
		}
		launches := len(c.Attempts)
		for _, a := range alive {
			a.End(standalone.DriverExit{})
			c.Run(c.someTime(time.Second))
			c.changeMaster()
		}
		c.Run(2 * time.Minute)
		c.wantOnlySuccessesLeft(len(names))
		if len(c.Attempts) > launches {
			c.T.Errorf("%s was launched after a success", c.Attempts[launches].Node)
		}
	})
}

func (c *chaos) aliveDrivers() (alive []*rig.Attempt) {
	for _, name := range chaosWorkers {
		alive = append(alive, c.Machines[name].Drivers()...)
	}
	return alive
}

// injectAmongDrivers never restarts w2, so that some node always has the files.
func (c *chaos) injectAmongDrivers(round int) {
	nodes := append(slices.Clone(chaosWorkers), c.leader)
	alive := c.aliveDrivers()
	for _, a := range alive {
		if d := c.Drivers[a.Node]; d != nil && d.End != nil {
			a.End(standalone.DriverExit{Code: 1}) // as a program does whose application was removed
		}
		nodes = append(nodes, a.Node)
	}
	switch c.random.IntN(7) {
	case 0, 1:
		c.Cuts = append(c.Cuts, [2]string{c.pick(nodes)})
	case 2:
		c.Heal()
	case 3:
		name := c.pick(chaosWorkers[:2])
		c.AddWorker(name, standalone.WorkerDescription{ID: fmt.Sprint(name, "-", round), Cores: 2})
	case 4:
		if len(alive) > 0 {
			alive[c.random.IntN(len(alive))].End(standalone.DriverExit{Code: -1})
		}
	default:
		c.changeMaster()
	}
}

func (c *chaos) wantOnlySuccessesLeft(submissions int) {
	state := c.Masters[c.leader].State()
	unfinished := func(a standalone.ApplicationState) bool { return a.Outcome != standalone.Succeeded }
	if len(state.Applications) != submissions || slices.ContainsFunc(state.Applications, unfinished) {
		c.T.Errorf("the master lists %+v", state.Applications)
	}
	if slices.ContainsFunc(state.Workers, func(w standalone.WorkerState) bool { return w.CoresUsed != 0 || w.MemoryUsed != 0 }) {
		c.T.Errorf("the master lists %+v", state.Workers)
	}
	for _, name := range chaosWorkers {
		if m := c.Machines[name]; len(m.Alive)+len(m.Drivers())+len(m.Tokens) > 0 {
			c.T.Errorf("%s runs %v and %v, and keeps the files of %v", name, m.Alive, m.Drivers(), m.Tokens)
		}
	}
}
