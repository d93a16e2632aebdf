package actors

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// resumed wakes an actor after a pause, so that it handles the letters that were held.
type resumed struct{}

// Pause freezes the system as SIGSTOP would: no actor gets a message, and blocking work makes
// no progress. Timers still expire. Pauses may overlap, and each resume must be called at most
// once.
func (s *System) Pause() (resume func()) {
	restore := s.throttle.limit(0)
	return func() {
		restore()
		for _, c := range s.cellsInSpawnOrder() {
			c.post(&letter{Envelope: Envelope{Message: resumed{}}})
		}
	}
}

// Paused reports whether a Pause is in force.
func (s *System) Paused() bool { return s.throttle.paused.Load() }

// Slow makes current and future blocking work take factor times as long, until restore is
// called. If several factors are in force, the largest applies.
func (s *System) Slow(factor float64) (restore func()) { return s.throttle.limit(1 / max(factor, 1)) }

// throttle implements Pause and Slow for blocking work. A running goroutine cannot be slowed,
// so the work runs at full speed. The throttle then delays the work's outcome by the time that
// the work should have lost.
type throttle struct {
	world World
	// used is false until the first Pause or Slow, so that other systems never take the lock.
	used, paused atomic.Bool

	mu sync.Mutex
	// limits holds the speed limits in force, from 0 (paused) to 1 (full speed). The lowest applies.
	limits []float64
	// lost is the total working time that the limits had cost by updatedAt, in nanoseconds.
	lost        float64
	updatedAt   time.Time
	delayed     []delayedWork
	cancelTimer func()
}

// delayedWork is finished work whose outcome the throttle is holding back.
type delayedWork struct {
	ctx context.Context
	// remaining is the delay that was left at updatedAt, in nanoseconds at full speed.
	remaining float64
	deliver   func()
}

func (t *throttle) limit(speed float64) (lift func()) {
	t.used.Store(true)
	t.update(func() { t.limits = append(t.limits, speed) })
	return func() {
		t.update(func() {
			i := slices.Index(t.limits, speed)
			t.limits = slices.Delete(t.limits, i, i+1)
		})
	}
}

func (t *throttle) speed() float64 {
	if len(t.limits) == 0 {
		return 1
	}
	return slices.Min(t.limits)
}

// lag returns the working time lost so far. Read it when work starts, and pass it to finish.
func (t *throttle) lag() (lost float64) {
	if t.used.Load() {
		t.update(func() { lost = t.lost })
	}
	return lost
}

// finish calls deliver once the work has made up the time that was lost while it ran.
func (t *throttle) finish(ctx context.Context, lag float64, deliver func()) {
	if !t.used.Load() {
		deliver()
		return
	}
	t.update(func() { t.delayed = append(t.delayed, delayedWork{ctx, t.lost - lag, deliver}) })
}

// recheck delivers the delayed outcomes that are now due, or whose work was cancelled.
func (t *throttle) recheck() {
	if t.used.Load() {
		t.update(func() {})
	}
}

// update brings lost and the remaining delays up to the present, and calls f with the lock
// held. It then delivers the outcomes that are due, and sets a timer for the next.
func (t *throttle) update(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.world.Now()
	passed, speed := float64(now.Sub(t.updatedAt)), t.speed()
	t.lost, t.updatedAt = t.lost+passed*(1-speed), now
	for i := range t.delayed {
		t.delayed[i].remaining -= passed * speed
	}
	f()

	speed, next := t.speed(), math.Inf(1)
	t.paused.Store(speed == 0)
	t.delayed = slices.DeleteFunc(t.delayed, func(w delayedWork) bool {
		if w.remaining < 1 || w.ctx.Err() != nil {
			w.deliver()
			return true
		}
		next = min(next, w.remaining/speed)
		return false
	})
	if t.cancelTimer != nil {
		t.cancelTimer()
	}
	if t.cancelTimer = nil; next < math.MaxInt64/2 {
		t.cancelTimer = t.world.AfterFunc(time.Duration(math.Ceil(next)), t.recheck)
	}
}
