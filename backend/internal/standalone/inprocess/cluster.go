// Package inprocess runs a standalone master and its workers in the driver's process.
package inprocess

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/client"
	"github.com/vonk/vonk/backend/internal/standalone/launcher"
	"github.com/vonk/vonk/backend/internal/standalone/master"
	"github.com/vonk/vonk/backend/internal/standalone/shuffleservice"
	"github.com/vonk/vonk/backend/internal/standalone/statestore"
	"github.com/vonk/vonk/backend/internal/standalone/worker"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// Cluster is the SchedulerBackend of local-cluster and sim. It runs its own master and workers, as
// nodes in the driver's process. The nodes are named master and worker/N. If each worker runs one
// executor, executor N starts on worker N.
type Cluster struct {
	Workers, Cores int
	Memory         int64
	Application    standalone.ApplicationDescription
	// Join puts a node of the cluster, the driver included, on its network.
	Join func(*rpcenv.Config)
	// NewLauncher makes the launcher of the worker on a node.
	NewLauncher func(*rpcenv.Env, *shuffleservice.Service) standalone.Launcher
	// Masters names the masters' nodes, and SpawnMaster starts a master, which must publish an event once it is
	// ready. By default there is one master.
	Masters     []string
	SpawnMaster func(name string, env *rpcenv.Env) (actors.Ref, error)

	template rpcenv.Config
	client   client.Backend
	masters  []string

	mu      sync.Mutex
	nodes   []*node
	byName  map[string]*node
	stopped bool
}

// node is the master or a worker of a Cluster. Each restart gives it a new Env.
type node struct {
	env   *rpcenv.Env
	spawn func(*node) (actors.Ref, error)
	// shuffles is nil for the master.
	shuffles *shuffleservice.Service
}

// NewLocalCluster returns a cluster on loopback, with a throwaway secret, whose
// executors are processes that run the driver's binary in place.
func NewLocalCluster(workers, cores int, memory int64, app standalone.ApplicationDescription) *Cluster {
	secret := rpcenv.NewSecret()
	return &Cluster{
		Workers: workers, Cores: cores, Memory: memory, Application: app,
		Join: func(node *rpcenv.Config) { node.Secret = secret },
		NewLauncher: func(env *rpcenv.Env, shuffles *shuffleservice.Service) standalone.Launcher {
			return launcher.New(env, launcher.Config{Secret: secret, AllowFaults: true, Shuffles: shuffles})
		},
	}
}

// Configure implements backend.SchedulerBackend.
func (c *Cluster) Configure(node *rpcenv.Config, _ *blocks.Config) {
	c.Join(node)
	c.template = *node
}

// Start implements backend.SchedulerBackend.
func (c *Cluster) Start(ctx context.Context, d *backend.Driver) error {
	if c.Masters == nil {
		store := &statestore.Memory{} // which outlives the master
		c.Masters, c.SpawnMaster = []string{standalone.MasterName}, func(name string, env *rpcenv.Env) (actors.Ref, error) {
			return env.Spawn(name, master.New(master.Config{Store: store}))
		}
	}
	if err := c.addNodes(ctx, d, c.Masters, c.spawnMaster); err != nil {
		return err
	}
	for _, name := range c.Masters {
		c.masters = append(c.masters, c.Node(name).Address())
	}
	names := make([]string, c.Workers)
	for i := range names {
		names[i] = workerName(i)
	}
	if err := c.addNodes(ctx, d, names, c.spawnWorker); err != nil {
		return err
	}
	c.client = client.Backend{Masters: c.masters, Application: c.Application, InPlace: true}
	return c.client.Start(ctx, d)
}

func workerName(i int) string { return fmt.Sprint("worker/", i) }

// addNodes starts nodes all at once, and waits until each has said that it is ready.
func (c *Cluster) addNodes(ctx context.Context, d *backend.Driver, names []string, spawn func(*node, int) (actors.Ref, error)) error {
	inbox, err := d.Env.System().NewInbox()
	if err != nil {
		return err
	}
	defer inbox.Close()
	for i, name := range names {
		env, err := c.newEnv(name, ":0")
		if err != nil {
			return err
		}
		n := &node{env: env, spawn: func(n *node) (actors.Ref, error) { return spawn(n, i) }}
		c.add(name, n)
		var first sync.Once
		defer env.System().Subscribe(func(e actors.Event) { first.Do(func() { d.Env.System().Send(inbox.Ref(), e.Value) }) })()
		if _, err := c.spawn(n); err != nil {
			return err
		}
	}
	for range names {
		event, err := inbox.Next(ctx)
		if failed, ok := event.(standalone.WorkerFailed); ok {
			err = failed.Err
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) spawn(n *node) (actors.Ref, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return n.spawn(n)
}

func (c *Cluster) add(name string, n *node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName = map[string]*node{}
	}
	c.nodes, c.byName[name] = append(c.nodes, n), n
}

func (c *Cluster) newEnv(name, bind string) (*rpcenv.Env, error) {
	config := c.template
	config.Name, config.Bind, config.Advertise = name, bind, ""
	// The driver warns of every loss that matters, and these nodes would repeat the warning.
	if config.Log.GetLevel() == zerolog.WarnLevel {
		config.Log = config.Log.Level(zerolog.ErrorLevel)
	}
	return rpcenv.New(config)
}

func (c *Cluster) spawnMaster(n *node, i int) (actors.Ref, error) {
	return c.SpawnMaster(c.Masters[i], n.env)
}

func (c *Cluster) spawnWorker(n *node, i int) (actors.Ref, error) {
	env := n.env
	n.shuffles = shuffleservice.New(env)
	return env.Spawn(executor.WorkerEndpointName, worker.New(worker.Config{
		Description: standalone.WorkerDescription{ID: workerName(i), Address: env.Address(), Cores: c.Cores, Memory: c.Memory, Platform: standalone.Platform, Resources: c.resources(i)},
		Masters:     c.masters, Launcher: c.NewLauncher(env, n.shuffles), Shuffles: n.shuffles,
	}))
}

// ExecutorsPerWorker returns how many of the application's executors fit on a worker.
func (c *Cluster) ExecutorsPerWorker() int {
	app := c.Application
	if app.ExecutorCores == 0 {
		return 1
	}
	return max(min(c.Cores/standalone.AllocationUnit(app), int(c.Memory/max(app.ExecutorMemory, 1))), 1)
}

func (c *Cluster) resources(worker int) task.Resources {
	return task.NumberedResources(c.Application.ExecutorResources, c.ExecutorsPerWorker(), worker)
}

// Node returns the current Env of the node with that name, or nil if there is no such node.
func (c *Cluster) Node(name string) *rpcenv.Env {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := c.byName[name]; n != nil {
		return n.env
	}
	return nil
}

// ShuffleFolders returns the folders from which the worker with that name serves map output.
func (c *Cluster) ShuffleFolders(name string) []*blocks.Folder {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := c.byName[name]; n != nil && n.shuffles != nil {
		return n.shuffles.Folders()
	}
	return nil
}

// Restart kills a node if it lives, and starts it afresh at the same address. It does
// not wait, so a step of a simulation may call it. After Stop it does nothing.
func (c *Cluster) Restart(name string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.byName[name]
	if n == nil {
		return fmt.Errorf("the cluster has no node named %q", name)
	} else if c.stopped {
		return nil
	}
	n.env.Kill(errors.New("restarted"))
	n.shuffles.Close()
	env, err := c.newEnv(name, n.env.Address())
	if err != nil {
		return err
	}
	n.env = env
	_, err = n.spawn(n)
	return err
}

// Stop implements backend.SchedulerBackend. It returns when no executor is left.
func (c *Cluster) Stop(ctx context.Context) error {
	err := c.client.Stop(ctx)
	c.mu.Lock()
	c.stopped = true
	c.mu.Unlock()
	for _, n := range slices.Backward(c.nodes) {
		_ = n.env.Close(ctx) // Close drops whatever it cannot wait for
		n.shuffles.Close()
	}
	return err
}
