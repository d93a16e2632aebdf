// Package simcluster runs a standalone cluster in the simulator: the production
// master, workers, links and executors, each a node of one simulated network.
package simcluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/inprocess"
	"github.com/vonk/vonk/backend/internal/standalone/shuffleservice"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/simnet"
)

const (
	// startTime is how long an executor's process takes to start.
	startTime    = 50 * time.Millisecond
	restartAfter = time.Second
)

var errKilled = errors.New("signal: killed")

// Config describes a simulated cluster, with one executor on each worker.
type Config struct {
	Sim              sim.Config
	Executors, Cores int
	// Standbys is how many masters wait to take over from the leader.
	Standbys int
	Limits   executor.Limits
	// Bandwidth is the bytes a second that each node can send, and receive. Zero is no limit.
	Bandwidth int64
	// Program is shared by all executors, as they share a process.
	Program executor.Program
}

// Cluster is the SchedulerBackend.
type Cluster struct {
	inprocess.Cluster
	Network *simnet.Network

	world     *sim.Sim
	config    Config
	node      rpcenv.Config
	masters   masters
	processes map[task.ExecutorID]*process
	// launched has every process so far, in order.
	launched []*process
	// workerOf maps the name of an executor's node to its worker. It keeps dead executors too.
	workerOf map[string]string
	// coresInUse counts the cores that each worker's processes hold. A restarted worker has a new Env,
	// and so a new count.
	coresInUse map[*rpcenv.Env]int
	overbooked error
}

// Sealed keeps others from implementing an interface that embeds it.
type Sealed interface{ simulated() }

func (*Cluster) simulated() {}

// World returns the simulation.
func (c *Cluster) World() *sim.Sim { return c.world }

// Traffic returns what each node has sent so far, by name.
func (c *Cluster) Traffic() map[string]simnet.Traffic { return c.Network.Traffic() }

// Overbooked describes the first time that a worker ran executors with more cores than it has, or is
// nil.
func (c *Cluster) Overbooked() error { return c.overbooked }

// New returns a cluster in a new simulation.
func New(config Config, app standalone.ApplicationDescription) *Cluster {
	c := &Cluster{config: config, world: sim.New(config.Sim), processes: map[task.ExecutorID]*process{}, workerOf: map[string]string{}}
	c.Network, c.coresInUse = simnet.New(c.world), map[*rpcenv.Env]int{}
	c.Network.LimitBandwidth(config.Bandwidth)
	c.masters = masters{cluster: c, cutOff: map[string]int{}}
	c.Cluster = inprocess.Cluster{
		Masters: masterNames(config.Standbys), SpawnMaster: c.masters.spawn,
		Workers: config.Executors, Cores: config.Cores, Memory: app.ExecutorMemory, Application: app,
		Join: func(node *rpcenv.Config) {
			node.Network, node.Bind, node.Advertise = c.Network, ":0", ""
			c.node = *node
		},
		NewLauncher: func(env *rpcenv.Env, shuffles *shuffleservice.Service) standalone.Launcher {
			c.supervise(env)
			return launcher{c, env, shuffles}
		},
	}
	return c
}

// supervise starts a worker again that has given up before it found its first master, as a service manager
// would. Otherwise a worker that a plan restarts during an outage could stay away for good.
func (c *Cluster) supervise(worker *rpcenv.Env) {
	hadMaster := false
	worker.System().Subscribe(func(e actors.Event) {
		switch e := e.Value.(type) {
		case standalone.WorkerConnected:
			hadMaster = hadMaster || e.Connected
		case standalone.WorkerFailed:
			c.world.AfterFunc(restartAfter, func() {
				for i := range c.Workers {
					if !hadMaster && c.Node(workerName(i)) == worker {
						_ = c.Restart(workerName(i)) // the name is known, and its address has just been freed
					}
				}
			})
		}
	})
}

func workerName(i int) string { return fmt.Sprint("worker/", i) }

// KillExecutor ends an executor as SIGKILL would, as a step of the simulation.
func (c *Cluster) KillExecutor(id task.ExecutorID) {
	c.world.AfterFunc(0, func() { c.KillNow(id) })
}

// KillNow is KillExecutor for a caller that is already within a step of the simulation.
func (c *Cluster) KillNow(id task.ExecutorID) {
	if p := c.processes[id]; p != nil {
		p.end(executor.Exit{Code: -1, Reason: errKilled.Error()})
	}
}

// Executor returns an executor's node, or nil if it is not running.
func (c *Cluster) Executor(id task.ExecutorID) *rpcenv.Env {
	if p := c.processes[id]; p != nil {
		return p.env
	}
	return nil
}

// WorkerOf returns the worker that started a node, or "" if none did.
func (c *Cluster) WorkerOf(node string) string { return c.workerOf[node] }

// Leftovers finds leaks. It returns the size of each table of the executors that is not empty. All
// should be empty when no job is running.
func (c *Cluster) Leftovers() map[string]int {
	left := map[string]int{}
	for id, p := range c.processes {
		if p.backend == nil {
			continue
		}
		for table, n := range p.backend.Leftovers() {
			if n != 0 {
				left[fmt.Sprintf("%s on executor %d", table, id)] = n
			}
		}
	}
	return left
}

// Stop implements backend.SchedulerBackend.
func (c *Cluster) Stop(ctx context.Context) error {
	err := c.Cluster.Stop(ctx)
	// Executors whose workers are gone end by themselves, given time.
	_ = c.world.Run(time.Minute) // this fails only after a panic, which the jobs have reported
	for _, p := range c.launched {
		p.end(executor.Exit{})
	}
	return err
}

type launcher struct {
	cluster  *Cluster
	worker   *rpcenv.Env
	shuffles *shuffleservice.Service
}

// process stands for an executor's process. Only steps of the simulation touch it.
type process struct {
	launcher
	key     standalone.ExecutorKey
	parent  actors.Ref
	env     *rpcenv.Env
	backend *executor.Backend
	// cores is zero until the executor has started.
	cores int
	ended bool
}

func (l launcher) Launch(ctx actors.Context, identity executor.Identity, _ standalone.ApplicationDescription) (kill func()) {
	p := &process{launcher: l, key: standalone.ExecutorKey{App: identity.App, Executor: identity.ID}, parent: ctx.Self()}
	l.cluster.processes[identity.ID], l.cluster.launched = p, append(l.cluster.launched, p)
	l.cluster.world.AfterFunc(startTime, func() {
		if err := p.start(identity); err != nil {
			p.end(executor.Exit{Code: executor.ExitCannotStart, Reason: err.Error()})
		}
	})
	return func() { p.end(executor.Exit{Code: executor.ExitSignalled, Reason: "killed by its worker"}) }
}

func (p *process) start(identity executor.Identity) (err error) {
	if p.ended {
		return nil
	}
	c := p.cluster
	node := c.node
	node.Name = identity.ID.Node()
	c.workerOf[node.Name] = identity.Host
	if p.env, err = rpcenv.New(node); err != nil {
		return err
	}
	p.cores = identity.Cores
	if c.coresInUse[p.worker] += p.cores; c.coresInUse[p.worker] > c.Cores && c.overbooked == nil {
		c.overbooked = fmt.Errorf("%s ran executors with %d cores, and has %d", identity.Host, c.coresInUse[p.worker], c.Cores)
	}
	p.worker.System().Send(p.parent, standalone.ProcessStarted{ExecutorKey: p.key})
	config := executor.Config{Identity: identity, Limits: c.config.Limits, Blocks: blocks.NewManager(p.env, blocks.Config{}), Program: c.config.Program}
	if store := identity.ShuffleStore; store != "" {
		folder, err := p.shuffles.Open(store, "")
		if err != nil {
			return err
		}
		config.Blocks.UseFolder(folder, blocks.FolderAddress(identity.Worker, store))
	}
	config.Faults = executor.ServeFaults(p.env, config)
	p.backend = executor.NewBackend(config, func(exit executor.Exit) {
		c.world.AfterFunc(time.Millisecond, func() { p.end(exit) }) // after its links have closed in good order
	})
	_, err = p.env.Spawn("executor", p.backend)
	return err
}

func (p *process) end(exit executor.Exit) {
	if p.ended {
		return
	}
	if p.ended = true; p.env != nil {
		p.env.Kill(errKilled)
	}
	p.env, p.backend = nil, nil // the cluster remembers the process, but not its blocks
	p.cluster.coresInUse[p.worker] -= p.cores
	if p.cluster.processes[p.key.Executor] == p {
		delete(p.cluster.processes, p.key.Executor)
	}
	p.worker.System().Send(p.parent, standalone.ProcessExited{ExecutorKey: p.key, Exit: exit})
}
