package actors

import (
	"context"
	"sync"
	"time"

	"github.com/vonk/vonk/actors/internal/world"
)

// Go runs blocking work outside the actor, and sends the actor the work's outcome as a
// message, unless the outcome is nil. The work must not touch the actor's state or Context.
// The work's own context ends when cancel is called or the actor stops.
//
// In a simulation the work runs at one virtual instant. The outcome arrives after the time
// that the work has declared with Spend and Sleep, or as soon as the work is cancelled.
func (c Context) Go(work func(context.Context) any) (cancel func()) {
	system := c.cell.system
	ctx, stop := context.WithCancel(c.cell.life)
	var outcome any
	system.busy.add(1)
	lag := system.throttle.lag()
	deliver := func() {
		stop()
		if outcome != nil {
			c.cell.post(&letter{Envelope: Envelope{From: c.cell.ref, Message: outcome}})
		}
	}
	notifyCancelled := system.config.World.Go(ctx, func(pace world.Pace) {
		defer system.busy.add(-1)
		defer c.cell.recoverPanic()
		outcome = work(world.WithPace(ctx, pace))
	}, func() { system.throttle.finish(ctx, lag, deliver) })
	return func() {
		stop()
		notifyCancelled()
		system.throttle.recheck()
	}
}

// Detach runs f on a new goroutine, and waits until that goroutine has ended, even by
// runtime.Goexit. Blocking work uses it to call code that might end the calling goroutine.
func Detach(f func()) {
	done := make(chan struct{})
	world.Start(func() {
		defer close(done)
		f()
	})
	<-done
}

// Spend declares that work started by Go has computed for d. It moves only a
// simulation's clock.
func Spend(ctx context.Context, d time.Duration) { world.PaceOf(ctx).Spend(d) }

// Sleep pauses work started by Go, on the clock of its world. It returns early,
// with the cause, when ctx ends.
func Sleep(ctx context.Context, d time.Duration) error { return world.PaceOf(ctx).Sleep(ctx, d) }

// Elapsed reads the clock of work started by Go. Only the difference between two readings has
// a meaning. In a simulation, only Spend and Sleep advance this clock.
func Elapsed(ctx context.Context) time.Duration { return world.PaceOf(ctx).Elapsed() }

// workCount is a WaitGroup that a World can wait on.
type workCount struct {
	mu      sync.Mutex
	running int
	waiters []chan struct{}
}

func (w *workCount) add(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running += n; w.running == 0 {
		for _, waiter := range w.waiters {
			close(waiter)
		}
		w.waiters = nil
	}
}

func (w *workCount) idle() <-chan struct{} {
	waiter := make(chan struct{})
	w.mu.Lock()
	w.waiters = append(w.waiters, waiter)
	w.mu.Unlock()
	w.add(0)
	return waiter
}
