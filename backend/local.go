package backend

import (
	"context"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/scratch"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// Local is the backend of local[N]: one executor on the driver's own node, with
// no port and no secret.
type Local struct {
	Cores  int
	Memory int64
	// Resources is how many addresses of each name there are, numbered from 0.
	Resources map[string]int
	// LocalDir is where the scratch folder goes.
	LocalDir string
	Limits   executor.Limits
	Program  executor.Program
}

// Configure implements SchedulerBackend.
func (l Local) Configure(node *rpcenv.Config, store *blocks.Config) {
	node.Bind = ""
	*store = executor.StoreConfig(scratch.NewPath(l.LocalDir), l.Memory)
}

// Start implements SchedulerBackend.
func (l Local) Start(_ context.Context, d *Driver) error {
	config := executor.Config{
		Identity: executor.Identity{Host: "localhost", Cores: l.Cores, Memory: l.Memory, Resources: task.NumberedResources(l.Resources, 1, 0)},
		Limits:   l.Limits, Blocks: d.Blocks, Program: executor.ServeProgress(d.Env, l.Program),
	}
	config.Faults = executor.ServeFaults(d.Env, config)
	_, err := d.Env.Spawn("executor", executor.NewBackend(config, func(executor.Exit) {}))
	return err
}

// Stop implements SchedulerBackend. The executor ends with the driver's node.
func (Local) Stop(context.Context) error { return nil }
