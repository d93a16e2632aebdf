package standalone

import (
	"errors"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// ClientEndpoint is the driver's actor that speaks to the master.
type ClientEndpoint struct {
	registration
	application ApplicationDescription
	// starter is told once how the first registration went, by an outcome.
	starter actors.Ref

	// app is empty until the first registration.
	app          string
	nextExecutor task.ExecutorID
	// unwanted lists the executors whose end was asked for and not yet reported.
	unwanted []task.ExecutorID
	// lastComplaint keeps one cause of failure from being logged for each retry.
	lastComplaint string
}

func newClientEndpoint(masters []string, application ApplicationDescription, starter actors.Ref) *ClientEndpoint {
	c := &ClientEndpoint{application: application, starter: starter}
	c.registration = registration{masters: masters, hello: func() any {
		return RegisterApplication{Application: c.application, Previous: c.app, NextExecutor: c.nextExecutor}
	}}
	return c
}

// Receive implements actors.Actor.
func (c *ClientEndpoint) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case actors.Started:
		c.begin(ctx)
	case retryRegistration:
		c.onRetry(ctx)
	case RegisteredApplication:
		c.onRegistered(ctx, m)
	case ExecutorAdded:
		c.nextExecutor = max(c.nextExecutor, m.Executor+1)
	case ExecutorUpdated:
		c.onExecutorUpdated(ctx, m)
	case ApplicationWaiting:
		c.complain(ctx, "waiting for an executor: "+m.Reason)
	case ApplicationRemoved:
		c.die(ctx, errors.New(m.Reason))
	case backend.ReplaceExecutor:
		c.onReplaceExecutor(ctx, m)
	case rpcenv.Disconnected:
		c.onLinkEnded(ctx, m)
	case actors.Stopped:
		ctx.Send(c.master, UnregisterApplication{})
	}
}

func (c *ClientEndpoint) onRetry(ctx actors.Context) {
	switch {
	case c.waited(ctx) < registerWithin:
	case c.app == "":
		c.die(ctx, c.failure())
		return
	default:
		ctx.Send(backend.Endpoint, backend.ManagerUnreachable{Err: c.failure()})
	}
	c.try(ctx)
}

func (c *ClientEndpoint) onRegistered(ctx actors.Context, m RegisteredApplication) {
	if !c.accept(ctx) {
		return
	}
	if c.app == "" {
		ctx.Send(c.starter, outcome{})
	}
	if c.app != m.App {
		c.app, c.unwanted = m.App, nil
	}
	ctx.Log().Info().Msgf("registered as %s with the master at %s", c.app, c.master.Address)
	ctx.Send(backend.Endpoint, backend.ManagerAttached{})
	if len(c.unwanted) > 0 {
		ctx.Send(c.master, KillExecutors{Executors: c.unwanted})
	}
}

func (c *ClientEndpoint) onExecutorUpdated(ctx actors.Context, m ExecutorUpdated) {
	if !c.fromMaster(ctx) {
		return
	}
	if m.NeverRan {
		c.complain(ctx, "an executor failed to start: "+m.Reason)
	}
	c.unwanted = slices.DeleteFunc(c.unwanted, func(id task.ExecutorID) bool { return id == m.Executor })
	ctx.Send(backend.Endpoint, backend.RemoveExecutor{Executor: m.Executor, Reason: m.Reason, AppsFault: m.AppsFault})
}

func (c *ClientEndpoint) onReplaceExecutor(ctx actors.Context, m backend.ReplaceExecutor) {
	c.unwanted = append(c.unwanted, m.Executor)
	ctx.Send(c.master, KillExecutors{Executors: []task.ExecutorID{m.Executor}})
}

func (c *ClientEndpoint) onLinkEnded(ctx actors.Context, m rpcenv.Disconnected) {
	if c.onDisconnected(ctx, m); c.app == "" && c.shutOut() {
		c.die(ctx, c.failure())
	}
}

func (c *ClientEndpoint) complain(ctx actors.Context, complaint string) {
	if complaint != c.lastComplaint {
		c.lastComplaint = complaint
		ctx.Log().Warn().Msg(complaint)
	}
}

func (c *ClientEndpoint) die(ctx actors.Context, err error) {
	if c.app == "" {
		ctx.Send(c.starter, outcome{err})
	} else {
		ctx.Send(backend.Endpoint, backend.ApplicationDead{Err: err})
	}
	ctx.Stop()
}
