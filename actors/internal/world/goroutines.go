package world

import "time"

// stackNeeded is about what handling a message or running a small task takes.
const stackNeeded = 12 << 10

// Start runs f on a new goroutine whose stack is large from the start. Go would
// double it several times on the way down, and each time adjust every frame, which
// costs more than a short task does.
func Start(f func()) {
	go func() {
		growStack(-1)
		f()
	}()
}

// growStack has a large frame, which a negative index spares it from clearing.
//
//go:noinline
func growStack(i int) byte {
	if i < 0 {
		return 0
	}
	var frame [stackNeeded]byte
	return frame[i]
}

// reuseFor is how long after its start a goroutine of a Pool takes more work.
const reuseFor = 5 * time.Millisecond

// Pool reuses goroutines, since starting one with a large stack costs more than
// handling a message. Work never waits for a goroutine, and a pool needs no closing.
type Pool chan func()

// Run is Start on an idle goroutine, if there is one.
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
