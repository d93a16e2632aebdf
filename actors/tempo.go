package actors

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// resumed makes an actor look at the letters that it kept back during a pause.
type resumed struct{}

// Pause freezes the system as SIGSTOP would: no actor gets a message, and
// blocking work comes no nearer to its end. Timers still fall due. Pauses may
// overlap, and each resume must be called at most once.
func (s *System) Pause() (resume func()) {
	restore := s.tempo.limit(0)
	return func() {
		restore()
		for _, c := range s.inOrder() {
			c.post(&letter{Envelope: Envelope{Message: resumed{}}})
		}
	}
}

// Paused reports whether a Pause is in force.
func (s *System) Paused() bool { return s.tempo.paused.Load() }

// Slow makes blocking work, running or to come, take factor times as long until
// restore is called. Of several factors, the largest counts.
func (s *System) Slow(factor float64) (restore func()) { return s.tempo.limit(1 / max(factor, 1)) }

// tempo is the speed of a system's blocking work. The work itself runs at full
// speed, and its outcome then waits until the time lost meanwhile is made up.
type tempo struct {
	world World
	// touched keeps a system that was never paused or slowed off the lock.
	touched, paused atomic.Bool

	mu sync.Mutex
	// limits holds the speeds in force, from 0 to 1. The lowest counts.
	limits []float64
	// lost is how far, in nanoseconds, work had fallen behind the clock at asOf.
	lost   float64
	asOf   time.Time
	late   []lateWork
	disarm func()
}

type lateWork struct {
	ctx context.Context
	// owed is the nanoseconds at full speed that were left at asOf.
	owed    float64
	deliver func()
}

func (t *tempo) limit(speed float64) (lift func()) {
	t.touched.Store(true)
	t.change(func() { t.limits = append(t.limits, speed) })
	return func() {
		t.change(func() {
			i := slices.Index(t.limits, speed)
			t.limits = slices.Delete(t.limits, i, i+1)
		})
	}
}

func (t *tempo) speed() float64 {
	if len(t.limits) == 0 {
		return 1
	}
	return slices.Min(t.limits)
}

// lag is read when work starts, and passed to finish.
func (t *tempo) lag() (lost float64) {
	if t.touched.Load() {
		t.change(func() { lost = t.lost })
	}
	return lost
}

func (t *tempo) finish(ctx context.Context, lag float64, deliver func()) {
	if !t.touched.Load() {
		deliver()
		return
	}
	t.change(func() { t.late = append(t.late, lateWork{ctx, t.lost - lag, deliver}) })
}

// review delivers what has been cancelled or has become due.
func (t *tempo) review() {
	if t.touched.Load() {
		t.change(func() {})
	}
}

// change calls f with the accounts up to date, and then acts on them.
func (t *tempo) change(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.world.Now()
	passed, speed := float64(now.Sub(t.asOf)), t.speed()
	t.lost, t.asOf = t.lost+passed*(1-speed), now
	for i := range t.late {
		t.late[i].owed -= passed * speed
	}
	f()

	speed, next := t.speed(), math.Inf(1)
	t.paused.Store(speed == 0)
	t.late = slices.DeleteFunc(t.late, func(w lateWork) bool {
		if w.owed < 1 || w.ctx.Err() != nil {
			w.deliver()
			return true
		}
		next = min(next, w.owed/speed)
		return false
	})
	if t.disarm != nil {
		t.disarm()
	}
	if t.disarm = nil; next < math.MaxInt64/2 {
		t.disarm = t.world.AfterFunc(time.Duration(math.Ceil(next)), t.review)
	}
}
