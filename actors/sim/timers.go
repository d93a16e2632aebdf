package sim

import (
	"cmp"
	"container/heap"
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/vonk/vonk/actors/internal/world"
)

const forever = time.Duration(math.MaxInt64)

// AfterFunc calls f as a step of the simulation once d has passed. Functions
// due at the same instant run in the order in which they were set.
func (s *Sim) AfterFunc(d time.Duration, f func()) (cancel func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timers.lastSerial++
	t := &timer{at: s.elapsed + min(max(d, 0), forever-s.elapsed), serial: s.timers.lastSerial, fire: f}
	heap.Push(&s.timers, t)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if t.index >= 0 {
			heap.Remove(&s.timers, t.index)
		}
	}
}

// Go runs a system's blocking work at a single virtual instant. It calls done after the time
// that the work has declared through its Pace, or at once if the work is cancelled.
func (s *Sim) Go(ctx context.Context, work func(world.Pace), done func()) (notifyCancelled func()) {
	var cancelDone func()
	finish := func() {
		cancelDone = nil
		done()
	}
	s.AfterFunc(0, func() {
		var took stopwatch
		work(&took)
		if ctx.Err() != nil {
			took.declared.Store(0)
		}
		cancelDone = s.AfterFunc(took.Elapsed(), finish)
	})
	return func() {
		if cancelDone != nil {
			cancelDone()
			cancelDone = s.AfterFunc(0, finish)
		}
	}
}

// ElapsedFor returns the virtual time that blocking work has reached: Elapsed, and what the work
// has declared so far. For any other context it is Elapsed.
func (s *Sim) ElapsedFor(work context.Context) time.Duration {
	if took, ok := world.PaceOf(work).(*stopwatch); ok {
		return s.Elapsed() + took.Elapsed()
	}
	return s.Elapsed()
}

// stopwatch is the simulated world.Pace. It adds up the time that the work declares, on any of its goroutines.
type stopwatch struct{ declared atomic.Int64 }

func (w *stopwatch) Spend(d time.Duration) { w.declared.Add(int64(d)) }

func (w *stopwatch) Elapsed() time.Duration { return time.Duration(w.declared.Load()) }

func (w *stopwatch) Sleep(ctx context.Context, d time.Duration) error {
	w.Spend(d)
	return context.Cause(ctx)
}

type timer struct {
	at     time.Duration
	serial uint64
	fire   func()
	// index is the timer's position in the heap, or -1 once it has been removed.
	index int
}

// timerQueue is a min-heap of timers. Timers due at the same time are ordered by serial.
type timerQueue struct {
	heap       []*timer
	lastSerial uint64
}

func (q *timerQueue) takeDue(until time.Duration) *timer {
	if len(q.heap) == 0 || q.heap[0].at > until {
		return nil
	}
	first := q.heap[0]
	heap.Pop(q)
	return first
}

func (q *timerQueue) Len() int { return len(q.heap) }

func (q *timerQueue) Less(i, j int) bool {
	a, b := q.heap[i], q.heap[j]
	return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.serial, b.serial)) < 0
}

func (q *timerQueue) Swap(i, j int) {
	q.heap[i], q.heap[j] = q.heap[j], q.heap[i]
	q.heap[i].index, q.heap[j].index = i, j
}

func (q *timerQueue) Push(x any) {
	t := x.(*timer)
	t.index = len(q.heap)
	q.heap = append(q.heap, t)
}

func (q *timerQueue) Pop() any {
	last := len(q.heap) - 1
	t := q.heap[last]
	q.heap[last], q.heap, t.index = nil, q.heap[:last], -1
	return t
}
