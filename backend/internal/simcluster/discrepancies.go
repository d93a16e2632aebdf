package simcluster

import (
	"fmt"
	"slices"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
)

// Discrepancies compares the leading master's tables with the processes that really run, and those with the
// executors that the driver uses. It finds none in a cluster that has settled.
func (c *Cluster) Discrepancies(inUse []task.ExecutorID) (found []string) {
	note := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	launched := map[standalone.ExecutorKey]bool{}
	for _, p := range c.launched {
		if launched[p.key] {
			note("the id of executor %d was given out twice", p.key.Executor)
		}
		launched[p.key] = true
	}
	for _, old := range c.masters.deposed {
		if old.running() {
			note("%s is deposed, and still runs", old.name)
		}
	}
	state := c.masters.elected.actor.State()
	if !c.masters.elected.running() || state.Recovering {
		return append(found, "no master has finished its recovery")
	}

	var running []task.ExecutorID
	cores := 0
	for _, p := range c.launched {
		if !p.ended {
			running, cores = append(running, p.key.Executor), cores+p.cores
		}
	}
	if slices.Sort(running); !slices.Equal(running, inUse) {
		note("the executors %v run, and the driver uses %v", running, inUse)
	}
	live := slices.DeleteFunc(state.Applications, func(a standalone.ApplicationState) bool { return !a.Ended.IsZero() })
	if len(live) != 1 {
		note("the master has %d live applications", len(live))
	} else if live[0].Executors != len(running) || live[0].Cores != cores {
		note("%d executors run with %d cores, and the master counts %d with %d", len(running), cores, live[0].Executors, live[0].Cores)
	}
	for i := range c.Workers {
		if difference := c.compareWorker(workerName(i), state.Workers); difference != "" {
			found = append(found, difference)
		}
	}
	return found
}

func (c *Cluster) compareWorker(name string, table []standalone.WorkerState) (difference string) {
	env := c.Node(name)
	_, running := env.System().Lookup(executor.WorkerEndpointName)
	i := slices.IndexFunc(table, func(w standalone.WorkerState) bool { return w.ID == name })
	switch {
	case running && i < 0:
		return name + " runs, and the master does not list it"
	case !running && i >= 0:
		return name + " has ended, and the master lists it"
	case !running:
		return ""
	}
	var memory int64
	for _, p := range c.launched {
		if !p.ended && p.worker == env {
			memory += c.Application.ExecutorMemory
		}
	}
	if w := table[i]; w.CoresUsed != c.coresInUse[env] || w.MemoryUsed != memory {
		return fmt.Sprintf("%s uses %d cores and %d bytes, and the master counts %d and %d", name, c.coresInUse[env], memory, w.CoresUsed, w.MemoryUsed)
	}
	return ""
}
