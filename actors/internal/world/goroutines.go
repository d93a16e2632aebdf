package world

import "time"

// stackNeeded is roughly the stack that it takes to handle a message or run a small task.
const stackNeeded = 12 << 10

// Start runs f on a new goroutine whose stack is large from the start. Otherwise Go would
// double the stack several times as the calls get deeper, and adjust every frame each time.
// That costs more than a short task does.
func Start(f func()) {
	go func() {
		growStack(-1)
		f()
	}()
}

// growStack forces the stack to grow by having a large frame. With a negative index it returns
// before it spends time on zeroing the frame.
//
//go:noinline
func growStack(i int) byte {
	if i < 0 {
		return 0
	}
	var frame [stackNeeded]byte
	return frame[i]
}

// reuseFor is how long a goroutine of a Pool accepts more work, counted from its start.
const reuseFor = 5 * time.Millisecond

// Pool reuses goroutines, since starting one with a large stack costs more than
// handling a message. Work never waits for a goroutine, and a pool needs no closing.
type Pool chan func()

// Run runs f on an idle goroutine of the pool. If none is idle, it starts a new one.
func (p Pool) Run(f func()) {
	select {
	case p <- f:
	default:
		Start(func() { p.serve(f) })
	}
}

func (p Pool) serve(f func()) {
	retired := make(chan struct{})
	time.AfterFunc(reuseFor, func() { close(retired) })
	for {
		f()
		select {
		case f = <-p:
		case <-retired:
			return
		}
	}
}

// Schedule implements actor.Dispatcher.
func (p Pool) Schedule(f func()) { p.Run(f) }

// Throughput is how many messages an actor handles before it lets others run.
func (Pool) Throughput() int { return 300 }
