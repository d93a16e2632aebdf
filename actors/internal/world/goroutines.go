package world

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

// Dispatcher runs mailboxes with Start.
type Dispatcher struct{}

// Schedule implements actor.Dispatcher.
func (Dispatcher) Schedule(f func()) { Start(f) }

// Throughput is how many messages an actor handles before it lets others run.
func (Dispatcher) Throughput() int { return 300 }
