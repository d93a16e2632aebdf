package backend

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/rpcenv"
)

// SchedulerBackend gets an application its executors.
type SchedulerBackend interface {
	// Configure says how the driver joins the network, and where it keeps blocks.
	Configure(node *rpcenv.Config, store *blocks.Config)
	// Start asks for executors, and returns without waiting for them.
	Start(context.Context, *Driver) error
	// Stop releases the executors, after the driver has told them to stop. It is also called when
	// Start has failed.
	Stop(context.Context) error
}

// Config describes a Driver.
type Config struct {
	Node    rpcenv.Config
	Tasks   EndpointConfig
	Stages  dagscheduler.Config
	Backend SchedulerBackend
	// Listeners see every event, from the first. They must not block.
	Listeners []func(actors.Event)
	// Prepare is called in order, before any executor is asked for.
	Prepare []func(context.Context, *Driver) error
}

// Driver is the running scheduling side of an application.
type Driver struct {
	Env     *rpcenv.Env
	Blocks  *blocks.Manager
	Backend SchedulerBackend
	// UI is the URL of the driver's pages, if Config.Prepare has started any.
	UI string
	// Failure says why the application has failed, or is nil. Set it before Stop, which passes it on to
	// the cluster manager.
	Failure error
}

// The driver's actors.
var (
	Endpoint  = actors.Ref{Name: executor.DriverEndpointName}
	scheduler = actors.Ref{Name: dagscheduler.Name}
)

// Start brings up the schedulers, and then the backend.
func Start(ctx context.Context, config Config) (*Driver, error) {
	var store blocks.Config
	config.Backend.Configure(&config.Node, &store)
	store.MaxDirect = config.Tasks.MaxDirect
	env, err := rpcenv.New(config.Node)
	if err != nil {
		return nil, err
	}
	d := &Driver{Env: env, Blocks: blocks.NewManager(env, store), Backend: config.Backend}
	for _, listener := range config.Listeners {
		env.System().Subscribe(listener)
	}
	config.Stages.Driver = Endpoint
	endpoint := NewDriverEndpoint(config.Tasks, d.Blocks)
	endpoint.linkTimeout = cmp.Or(config.Node.Timeout, endpoint.linkTimeout)
	if _, err = env.Spawn(Endpoint.Name, endpoint); err == nil {
		_, err = env.Spawn(scheduler.Name, dagscheduler.New(config.Stages))
	}
	for _, step := range append(slices.Clip(config.Prepare), d.Backend.Start) {
		if err == nil {
			err = step(ctx, d)
		}
	}
	if err != nil {
		d.Failure = err
		return nil, errors.Join(err, d.Stop(context.WithoutCancel(ctx), err))
	}
	return d, nil
}

// Leftovers finds leaks. It returns the size of each table of the schedulers that is not empty. All
// should be empty when no job is running.
func (d *Driver) Leftovers(ctx context.Context) (map[string]int, error) {
	inbox, err := d.Env.System().NewInbox()
	if err != nil {
		return nil, err
	}
	defer inbox.Close()
	left := map[string]int{}
	for _, owner := range []actors.Ref{scheduler, Endpoint} {
		inbox.Send(owner, dagscheduler.CountLeftovers{})
		reply, err := inbox.Next(ctx)
		if err != nil {
			return nil, err
		}
		maps.Copy(left, reply.(dagscheduler.Leftovers))
	}
	if plans := d.Blocks.Count(blocks.Plan); plans > 0 {
		left["shared plans"] = plans
	}
	return left, nil
}

// Stop fails running jobs with cause, stops the executors and frees everything.
// If ctx ends first, it stops waiting for tasks that ignore their kill.
func (d *Driver) Stop(ctx context.Context, cause error) error {
	system := d.Env.System()
	system.Send(scheduler, dagscheduler.ApplicationEnded{Err: cause})
	// These fail only when ctx ends, or after a panic that jobs have reported.
	// What follows must happen all the same.
	_ = system.Stop(ctx, scheduler)
	_ = system.Stop(ctx, Endpoint)
	err := d.Backend.Stop(ctx)
	_ = d.Env.Close(ctx)
	return errors.Join(err, d.Blocks.Close())
}
