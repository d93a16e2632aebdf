// Package world names everything that differs between a real run and a
// simulated one, and implements the real side.
package world

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// Sealed must be embedded by every World. Programs cannot import it, so they cannot implement
// World, and World can gain methods without breaking them.
type Sealed struct{}

func (Sealed) sealed() {}

// World supplies time, randomness and scheduling to actor systems.
type World interface {
	sealed()
	Now() time.Time
	// AfterFunc calls f, which must not block, once d has passed.
	AfterFunc(d time.Duration, f func()) (cancel func())
	NewRand() *rand.Rand
	NewMailbox() actor.Mailbox
	// Go runs work outside any actor, and then calls done. The caller calls notifyCancelled
	// after it has cancelled ctx, so that a simulation can call done early.
	Go(ctx context.Context, work func(Pace), done func()) (notifyCancelled func())
	// Wait blocks an ordinary goroutine until it can receive from ready.
	Wait(ctx context.Context, ready <-chan struct{}) error
	// Handling reports a message just before an actor on the node handles it.
	Handling(node, fromAddress, from, to string, msg any)
	// Panicked reports an actor's panic.
	Panicked(err error)
}

// Pace is the clock of one piece of blocking work.
type Pace interface {
	// Spend declares that the work has computed for d. Only a simulation's clock moves.
	Spend(d time.Duration)
	// Sleep waits, and returns early with ctx's error.
	Sleep(ctx context.Context, d time.Duration) error
	// Elapsed is the time since some moment before the work began.
	Elapsed() time.Duration
}

type paceKey struct{}

// WithPace returns the context of work that runs at a pace.
func WithPace(ctx context.Context, pace Pace) context.Context {
	return context.WithValue(ctx, paceKey{}, pace)
}

// PaceOf returns the pace that WithPace has set, or else the wall clock.
func PaceOf(ctx context.Context) Pace {
	if pace, ok := ctx.Value(paceKey{}).(Pace); ok {
		return pace
	}
	return Real{}
}

// Real is the world of goroutines and the wall clock.
type Real struct {
	Sealed
	// Pool runs blocking work.
	Pool Pool
}

// Now reads the wall clock.
func (Real) Now() time.Time { return time.Now() }

// AfterFunc sets a runtime timer.
func (Real) AfterFunc(d time.Duration, f func()) (cancel func()) {
	timer := time.AfterFunc(d, f)
	return func() { timer.Stop() }
}

// NewRand returns a randomly seeded source.
func (Real) NewRand() *rand.Rand { return rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())) }

// NewMailbox returns Proto.Actor's unbounded mailbox.
func (Real) NewMailbox() actor.Mailbox { return actor.Unbounded()() }

// Go runs work on a goroutine of the pool.
func (r Real) Go(_ context.Context, work func(Pace), done func()) (notifyCancelled func()) {
	r.Pool.Run(func() {
		defer done()
		work(r)
	})
	return func() {}
}

// Wait blocks until it can receive from ready, or ctx ends.
func (Real) Wait(ctx context.Context, ready <-chan struct{}) error {
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Handling does nothing: only simulations are traced.
func (Real) Handling(_, _, _, _ string, _ any) {}

// Panicked does nothing: a real panic ends only the system that it happened in.
func (Real) Panicked(error) {}

// Spend does nothing: real work has already taken its time.
func (Real) Spend(time.Duration) {}

var processStart = time.Now()

// Elapsed reads the monotonic clock.
func (Real) Elapsed() time.Duration { return time.Since(processStart) }

// Sleep blocks until d has passed, or ctx ends.
func (Real) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
