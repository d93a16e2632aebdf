package standalone

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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

	token string
	// app is empty until the first registration.
	app string
	// executors holds those whose end has not been reported. Every other id below
	// nextExecutor has ended.
	executors    map[task.ExecutorID]*executorNotes
	nextExecutor task.ExecutorID
	// lastComplaint keeps one cause of failure from being logged for each retry.
	lastComplaint string
}

type executorNotes struct{ unwanted, draining bool }

func newClientEndpoint(masters []string, application ApplicationDescription, starter actors.Ref) *ClientEndpoint {
	c := &ClientEndpoint{application: application, starter: starter, executors: map[task.ExecutorID]*executorNotes{}}
	c.registration = registration{masters: masters, hello: func() any {
		belief := Belief{Executors: slices.Sorted(maps.Keys(c.executors)), NextExecutor: c.nextExecutor}
		belief.Unwanted = slices.DeleteFunc(slices.Clone(belief.Executors), func(id task.ExecutorID) bool { return !c.executors[id].unwanted })
		return RegisterApplication{Application: c.application, Token: c.token, Previous: c.app, Term: c.term, Belief: belief}
	}}
	return c
}

// Receive implements actors.Actor.
func (c *ClientEndpoint) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case actors.Started:
		c.start(ctx)
	case retryRegistration:
		c.onRetry(ctx)
	case RegisteredApplication:
		c.onRegistered(ctx, m)
	case MasterInStandby:
		c.turnAway(ctx, errStandby)
	case MasterChanged:
		c.follow(ctx, m.Term)
	case ExecutorAdded:
		c.onExecutorAdded(ctx, m)
	case ExecutorUpdated:
		c.onExecutorUpdated(ctx, m)
	case ExecutorDraining:
		c.onExecutorDraining(ctx, m)
	case ExecutorDrained:
		c.onExecutorDrained(ctx, m)
	case ApplicationWaiting:
		c.complain(ctx, "waiting for an executor: "+m.Reason)
	case ApplicationRemoved:
		c.onRemoved(ctx, m)
	case backend.ReplaceExecutor:
		c.kill(ctx, m.Executor)
	case backend.RequestExecutors:
		c.onRequestExecutors(ctx, m)
	case backend.KillExecutors:
		c.kill(ctx, m.Executors...)
	case rpcenv.Disconnected:
		c.onLinkEnded(ctx, m)
	case actors.Stopped:
		c.tell(ctx, UnregisterApplication{})
	}
}

func (c *ClientEndpoint) start(ctx actors.Context) {
	c.token = fmt.Sprintf("%016x", ctx.Rand().Uint64())
	c.begin(ctx)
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
	if !c.accept(ctx, m.Term) {
		return
	}
	if c.app == "" {
		ctx.Send(c.starter, outcome{})
	}
	c.app = m.App
	ctx.Log().Info().Msgf("registered as %s with the master at %s", c.app, c.master.Address)
	ctx.Send(backend.Endpoint, backend.ManagerAttached{})
}

func (c *ClientEndpoint) onRemoved(ctx actors.Context, m ApplicationRemoved) {
	if c.fromMaster(ctx) || c.heeds(ctx, m.Term) {
		c.die(ctx, errors.New(m.Reason))
	}
}

// notes returns nil for an executor that has ended. The driver and the workers may
// speak of a new one before the master does.
func (c *ClientEndpoint) notes(id task.ExecutorID) *executorNotes {
	if c.executors[id] == nil && id >= c.nextExecutor {
		c.executors[id] = &executorNotes{}
	}
	return c.executors[id]
}

func (c *ClientEndpoint) onExecutorAdded(ctx actors.Context, m ExecutorAdded) {
	if c.fromMaster(ctx) {
		c.executors[m.Executor] = cmp.Or(c.executors[m.Executor], &executorNotes{})
		c.nextExecutor = max(c.nextExecutor, m.Executor+1)
	}
}

func (c *ClientEndpoint) onExecutorUpdated(ctx actors.Context, m ExecutorUpdated) {
	if !c.fromMaster(ctx) {
		return
	}
	if notes := c.executors[m.Executor]; m.NeverRan && (notes == nil || !notes.unwanted) {
		c.complain(ctx, "an executor failed to start: "+m.Reason)
	}
	c.remove(ctx, backend.RemoveExecutor{Executor: m.Executor, Reason: m.Reason, AppsFault: m.AppsFault})
}

func (c *ClientEndpoint) onExecutorDraining(ctx actors.Context, m ExecutorDraining) {
	if m.App != c.app {
		return
	}
	if notes := c.notes(m.Executor); notes != nil && !notes.draining {
		notes.draining = true
		ctx.Send(backend.Endpoint, backend.DecommissionExecutor{Executor: m.Executor})
	}
}

func (c *ClientEndpoint) onExecutorDrained(ctx actors.Context, m ExecutorDrained) {
	if m.App == c.app {
		c.remove(ctx, backend.RemoveExecutor{Executor: m.Executor, Reason: m.Reason})
	}
}

func (c *ClientEndpoint) remove(ctx actors.Context, m backend.RemoveExecutor) {
	if c.notes(m.Executor) != nil {
		delete(c.executors, m.Executor)
		ctx.Send(backend.Endpoint, m)
	}
}

// onRequestExecutors keeps the total for each later registration, so no master
// has to store it.
func (c *ClientEndpoint) onRequestExecutors(ctx actors.Context, m backend.RequestExecutors) {
	if limit := c.application.ExecutorLimit; limit == nil || *limit != m.Total {
		c.application.ExecutorLimit = &m.Total
		c.tell(ctx, RequestExecutors(m))
	}
}

func (c *ClientEndpoint) kill(ctx actors.Context, ids ...task.ExecutorID) {
	for _, id := range ids {
		if notes := c.notes(id); notes != nil {
			notes.unwanted = true
		}
	}
	c.tell(ctx, KillExecutors{Executors: ids})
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
