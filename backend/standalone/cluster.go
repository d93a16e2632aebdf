package standalone

import (
	"context"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/rpcenv"
)

// Cluster is a SchedulerBackend that brings its own master and workers, as nodes
// in the driver's process. It is behind local-cluster and sim.
type Cluster struct {
	Workers, Cores int
	Memory         int64
	Application    ApplicationDescription
	// Join puts a node of the cluster, the driver included, on its network.
	Join func(*rpcenv.Config)
	// NewLauncher makes the launcher of the worker on a node.
	NewLauncher func(*rpcenv.Env) Launcher

	template rpcenv.Config
	client   Backend
	nodes    []*rpcenv.Env
}

// NewLocalCluster returns a cluster on loopback, with a throwaway secret, whose
// executors are processes that run the driver's binary in place.
func NewLocalCluster(workers, cores int, memory int64, app ApplicationDescription) *Cluster {
	secret := rpcenv.NewSecret()
	return &Cluster{
		Workers: workers, Cores: cores, Memory: memory, Application: app,
		Join: func(node *rpcenv.Config) { node.Secret = secret },
		NewLauncher: func(env *rpcenv.Env) Launcher {
			return NewProcessLauncher(env, LauncherConfig{Secret: secret})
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
	master, err := c.addNode(MasterName)
	if err != nil {
		return err
	}
	if _, err := master.Spawn(MasterName, NewMaster(MasterConfig{})); err != nil {
		return err
	}
	masters := []string{master.Address()}
	for i := range c.Workers {
		if err := c.addWorker(ctx, fmt.Sprint("worker/", i), masters); err != nil {
			return err
		}
	}
	c.client = Backend{Masters: masters, Application: c.Application, InPlace: true}
	return c.client.Start(ctx, d)
}

func (c *Cluster) addNode(name string) (*rpcenv.Env, error) {
	config := c.template
	config.Name, config.Bind, config.Advertise = name, ":0", ""
	// The driver says all that matters about losses, and these would repeat it.
	if config.Log.GetLevel() == zerolog.WarnLevel {
		config.Log = config.Log.Level(zerolog.ErrorLevel)
	}
	env, err := rpcenv.New(config)
	if err == nil {
		c.nodes = append(c.nodes, env)
	}
	return env, err
}

// addWorker waits for the worker to register, so that executor N is on worker N.
func (c *Cluster) addWorker(ctx context.Context, name string, masters []string) error {
	env, err := c.addNode(name)
	if err != nil {
		return err
	}
	inbox, err := env.System().NewInbox()
	if err != nil {
		return err
	}
	defer inbox.Close()
	defer env.System().Subscribe(func(e actors.Event) { env.System().Send(inbox.Ref(), e.Value) })()
	worker := NewWorker(WorkerConfig{
		Description: WorkerDescription{ID: name, Address: env.Address(), Cores: c.Cores, Memory: c.Memory, Platform: Platform},
		Masters:     masters, Launcher: c.NewLauncher(env),
	})
	if _, err := env.Spawn(executor.WorkerEndpointName, worker); err != nil {
		return err
	}
	news, err := inbox.Next(ctx)
	if failed, ok := news.(WorkerFailed); ok {
		return failed.Err
	}
	return err
}

// Stop implements backend.SchedulerBackend. It returns when no executor is left.
func (c *Cluster) Stop(ctx context.Context) error {
	err := c.client.Stop(ctx)
	for _, env := range slices.Backward(c.nodes) {
		_ = env.Close(ctx) // which drops what it cannot wait for
	}
	return err
}
