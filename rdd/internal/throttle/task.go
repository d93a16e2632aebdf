package throttle

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rpcenv"
)

// minPerSecond is about one permit in eleven days. It keeps every wait within a time.Duration.
const minPerSecond = 1e-6

type limit struct {
	name      string
	perSecond float64
}

// leases is a task's side of all limits.
type leases struct {
	mu      sync.Mutex
	byLimit map[limit]*lease
}

type leasesKey struct{}

// lease is the permits that a task holds for one limit.
type lease struct {
	// turn is a lock whose waiters can be cancelled.
	turn chan struct{}
	// granted and left count the permits of the latest grant, which expires on the task's clock.
	granted, left int
	expires       time.Duration
	// demand counts the permits that were used since a grant last expired. The task asks for a
	// quarter as many, so a fast task asks seldom, and at most a fifth of a task's permits go unused.
	demand int
}

// Wait takes one permit, and is safe for concurrent use. It returns early if ctx ends.
func Wait(ctx context.Context, t *executor.Task, name string, perSecond float64) error {
	if !(perSecond >= minPerSecond) { // also refuses NaN
		return executor.Hopeless(fmt.Errorf("the rate limit %q must be at least %v a second, not %v", name, minPerSecond, perSecond))
	}
	all, isRunning := t.Local(leasesKey{}, func() (any, func()) { return &leases{byLimit: map[limit]*lease{}}, nil }).(*leases)
	if !isRunning {
		return fmt.Errorf("the rate limit %q was asked for after its task had ended", name)
	}
	l := all.of(limit{name, perSecond})
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if actors.Elapsed(t) > l.expires {
		l.demand, l.left = 2*(l.granted-l.left), 0
	}
	for l.left == 0 {
		r := request{Name: name, PerSecond: perSecond, Permits: 1 + l.demand/4, Ahead: actors.Ahead(t)}
		g, err := rpcenv.Call[grant](ctx, t.Blocks.Env(), t.Identity.Driver, service, r)
		if err != nil {
			return fmt.Errorf("asking the driver for permits of the rate limit %q: %w", name, err)
		}
		if g.Wait > 0 {
			if err := actors.Sleep(ctx, g.Wait); err != nil {
				return err
			}
		}
		l.granted, l.left, l.expires = g.Permits, g.Permits, actors.Elapsed(t)+validFor
	}
	l.left--
	l.demand++
	return context.Cause(ctx)
}

func (all *leases) of(limit limit) *lease {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byLimit[limit] == nil {
		all.byLimit[limit] = &lease{turn: make(chan struct{}, 1)}
	}
	return all.byLimit[limit]
}
