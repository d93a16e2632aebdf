package ui

import (
	"sync"

	"github.com/vonk/vonk/actors"
)

// feed moves events from the actors that publish them to a goroutine that may
// block. Its queue has no bound, since dropping an event would be worse.
type feed struct {
	mu     sync.Mutex
	queue  []actors.Event
	closed bool
	wake   chan struct{}
	done   chan struct{}
}

// newFeed calls handle with all the events that have gathered since its last call.
func newFeed(handle func([]actors.Event)) *feed {
	f := &feed{wake: make(chan struct{}, 1), done: make(chan struct{})}
	go func() {
		defer close(f.done)
		for closed := false; !closed; {
			<-f.wake
			f.mu.Lock()
			batch := f.queue
			f.queue, closed = nil, f.closed
			f.mu.Unlock()
			handle(batch)
		}
	}()
	return f
}

// Listen is the subscriber.
func (f *feed) Listen(e actors.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.closed {
		f.queue = append(f.queue, e)
		f.signal()
	}
}

func (f *feed) signal() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// drain waits until all events so far are handled, and ignores later ones.
func (f *feed) drain() {
	f.mu.Lock()
	f.closed = true
	f.signal()
	f.mu.Unlock()
	<-f.done
}
