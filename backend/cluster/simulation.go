package cluster

import (
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/simcluster"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv/simnet"
)

// SimulationConfig describes a simulated cluster, with one executor on each worker.
type SimulationConfig = simcluster.Config

// Simulation is the backend of sim[executors,cores]: the production master, workers
// and executors, each a node of one simulated network. Only this package can
// implement it.
type Simulation interface {
	backend.SchedulerBackend
	simcluster.Sealed
	// World has the clock and the queue of steps.
	World() *sim.Sim
	// Traffic returns what each node has sent so far, by name.
	Traffic() map[string]simnet.Traffic
	// KillExecutor ends an executor as SIGKILL would, as a step of the simulation.
	KillExecutor(task.ExecutorID)
	// Leftovers finds leaks. It returns the size of each table of the executors that is not empty. All
	// should be empty when no job is running.
	Leftovers() map[string]int
	// Overbooked describes the first time that a worker ran executors with more cores
	// than it has, or is nil.
	Overbooked() error
	// Discrepancies compares the leading master's tables with the processes that really run, and those
	// with the executors that the driver uses, in order. It finds none in a cluster that has settled.
	Discrepancies(inUse []task.ExecutorID) []string
}

// NewSimulation returns a cluster in a new simulation.
func NewSimulation(config SimulationConfig, app ApplicationDescription) Simulation {
	return simcluster.New(config, app)
}
