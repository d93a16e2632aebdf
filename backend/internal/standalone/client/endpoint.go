// Package client is the driver's side of a standalone cluster. Its [Endpoint] registers the
// application with the master, and translates between the master and the DriverEndpoint.
package client

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/registration"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// Endpoint is the driver's actor that speaks to the master: Spark's ClientEndpoint.
type Endpoint struct {
	registration *registration.Registration
	application  standalone.ApplicationDescription
	// starter is told once how the first registration went, by an outcome.
	starter actors.Ref

	token string
	// app is empty until the first registration.
	app string
	// executors holds the executors whose end has not been reported. Every other id below nextExecutor
	// has ended.
	executors    map[task.ExecutorID]*executorFlags
	nextExecutor task.ExecutorID
	// lastWarning keeps one cause of failure from being logged for each retry.
	lastWarning string
	// farewell is sent when the endpoint stops.
	farewell standalone.UnregisterApplication
}

type executorFlags struct{ unwanted, draining bool }

// New returns the actor, to be spawned as standalone.ClientName. It sends starter an [Outcome].
func New(masters []string, application standalone.ApplicationDescription, starter actors.Ref) *Endpoint {
	c := &Endpoint{application: application, starter: starter, executors: map[task.ExecutorID]*executorFlags{}}
	c.registration = registration.New(masters, retryRegistration{}, func() any {
		return standalone.RegisterApplication{Application: c.application, Token: c.token, Previous: c.app, Term: c.registration.Term(), Belief: c.Executors()}
	})
	return c
}

// App returns the application's id, which is empty until the first registration.
// Do not call App or Executors while the actor handles a message.
func (c *Endpoint) App() string { return c.app }

// Executors returns what the client knows of its executors.
func (c *Endpoint) Executors() standalone.KnownExecutors {
	known := standalone.KnownExecutors{Executors: slices.Sorted(maps.Keys(c.executors)), NextExecutor: c.nextExecutor}
	known.Unwanted = slices.DeleteFunc(slices.Clone(known.Executors), func(id task.ExecutorID) bool { return !c.executors[id].unwanted })
	return known
}

// Receive implements actors.Actor.
func (c *Endpoint) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case actors.Started:
		c.start(ctx)
	case retryRegistration:
		c.onRetry(ctx)
	case standalone.RegisteredApplication:
		c.onRegistered(ctx, m)
	case standalone.MasterInStandby:
		c.registration.Reject(ctx, registration.ErrStandby)
	case standalone.MasterChanged:
		c.registration.Follow(ctx, m.Term)
	case standalone.ExecutorAdded:
		c.onExecutorAdded(ctx, m)
	case standalone.ExecutorUpdated:
		c.onExecutorUpdated(ctx, m)
	case standalone.ExecutorDraining:
		c.onExecutorDraining(ctx, m)
	case standalone.ExecutorDrained:
		c.onExecutorDrained(ctx, m)
	case standalone.ApplicationWaiting:
		c.warnOnce(ctx, "waiting for an executor: "+m.Reason)
	case standalone.ApplicationRemoved:
		c.onRemoved(ctx, m)
	case backend.ReplaceExecutor:
		c.kill(ctx, m.Executor)
	case backend.RequestExecutors:
		c.onRequestExecutors(ctx, m)
	case backend.KillExecutors:
		c.kill(ctx, m.Executors...)
	case rpcenv.Disconnected:
		c.onLinkEnded(ctx, m)
	case ending:
		c.onEnding(m)
	case actors.Stopped:
		c.registration.Tell(ctx, c.farewell)
	}
}

func (c *Endpoint) start(ctx actors.Context) {
	c.token = fmt.Sprintf("%016x", ctx.Rand().Uint64())
	c.registration.Begin(ctx)
}

func (c *Endpoint) onRetry(ctx actors.Context) {
	switch {
	case c.registration.Waited(ctx) < registration.Timeout:
	case c.app == "":
		c.fail(ctx, c.registration.Failure())
		return
	default:
		ctx.Send(backend.Endpoint, backend.ManagerUnreachable{Err: c.registration.Failure()})
	}
	c.registration.Try(ctx)
}

func (c *Endpoint) onRegistered(ctx actors.Context, m standalone.RegisteredApplication) {
	if !c.registration.Accept(ctx, m.Term) {
		return
	}
	if c.app == "" {
		ctx.Send(c.starter, outcome{})
	}
	c.app = m.App
	ctx.Log().Info().Msgf("registered as %s with the master at %s", c.app, c.registration.Master())
	ctx.Send(backend.Endpoint, backend.ManagerAttached{})
}

func (c *Endpoint) onRemoved(ctx actors.Context, m standalone.ApplicationRemoved) {
	if c.registration.FromMaster(ctx) || c.registration.CheckAnswer(ctx, m.Term) {
		c.fail(ctx, errors.New(m.Reason))
	}
}

// flags returns nil for an executor that has ended. It adds an executor that is new, because the
// driver or a worker may mention one before the master does.
func (c *Endpoint) flags(id task.ExecutorID) *executorFlags {
	if c.executors[id] == nil && id >= c.nextExecutor {
		c.executors[id] = &executorFlags{}
	}
	return c.executors[id]
}

func (c *Endpoint) onExecutorAdded(ctx actors.Context, m standalone.ExecutorAdded) {
	if c.registration.FromMaster(ctx) {
		c.executors[m.Executor] = cmp.Or(c.executors[m.Executor], &executorFlags{})
		c.nextExecutor = max(c.nextExecutor, m.Executor+1)
	}
}

func (c *Endpoint) onExecutorUpdated(ctx actors.Context, m standalone.ExecutorUpdated) {
	if !c.registration.FromMaster(ctx) {
		return
	}
	if flags := c.executors[m.Executor]; m.NeverRan && (flags == nil || !flags.unwanted) {
		c.warnOnce(ctx, "an executor failed to start: "+m.Reason)
	}
	c.remove(ctx, backend.RemoveExecutor{Executor: m.Executor, Reason: m.Reason, AppsFault: m.AppsFault})
}

func (c *Endpoint) onExecutorDraining(ctx actors.Context, m standalone.ExecutorDraining) {
	if m.App != c.app {
		return
	}
	if flags := c.flags(m.Executor); flags != nil && !flags.draining {
		flags.draining = true
		ctx.Send(backend.Endpoint, backend.DecommissionExecutor{Executor: m.Executor})
	}
}

func (c *Endpoint) onExecutorDrained(ctx actors.Context, m standalone.ExecutorDrained) {
	if m.App == c.app {
		c.remove(ctx, backend.RemoveExecutor{Executor: m.Executor, Reason: m.Reason})
	}
}

func (c *Endpoint) remove(ctx actors.Context, m backend.RemoveExecutor) {
	if c.flags(m.Executor) != nil {
		delete(c.executors, m.Executor)
		ctx.Send(backend.Endpoint, m)
	}
}

// onRequestExecutors keeps the total for each later registration, so no master
// has to store it.
func (c *Endpoint) onRequestExecutors(ctx actors.Context, m backend.RequestExecutors) {
	if limit := c.application.ExecutorLimit; limit == nil || *limit != m.Total {
		c.application.ExecutorLimit = &m.Total
		c.registration.Tell(ctx, standalone.RequestExecutors(m))
	}
}

func (c *Endpoint) kill(ctx actors.Context, ids ...task.ExecutorID) {
	for _, id := range ids {
		if flags := c.flags(id); flags != nil {
			flags.unwanted = true
		}
	}
	c.registration.Tell(ctx, standalone.KillExecutors{Executors: ids})
}

func (c *Endpoint) onLinkEnded(ctx actors.Context, m rpcenv.Disconnected) {
	if c.registration.OnDisconnected(ctx, m); c.app == "" && c.registration.WrongSecret() {
		c.fail(ctx, c.registration.Failure())
	}
}

func (c *Endpoint) onEnding(m ending) {
	if c.farewell.Outcome = standalone.Succeeded; m.failure != nil {
		c.farewell = standalone.UnregisterApplication{Outcome: standalone.Failed, Reason: standalone.Summarize(m.failure.Error())}
	}
}

func (c *Endpoint) warnOnce(ctx actors.Context, warning string) {
	if warning != c.lastWarning {
		c.lastWarning = warning
		ctx.Log().Warn().Msg(warning)
	}
}

func (c *Endpoint) fail(ctx actors.Context, err error) {
	if c.app == "" {
		ctx.Send(c.starter, outcome{err})
	} else {
		ctx.Send(backend.Endpoint, backend.ApplicationDead{Err: err})
	}
	ctx.Stop()
}
