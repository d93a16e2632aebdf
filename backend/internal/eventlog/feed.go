package eventlog

import (
	"sync"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
)

const (
	// gatherFor is how long events wait for others. Waking the reader for each would
	// cost more than all that it does.
	gatherFor = 5 * time.Millisecond
	// backlog is how many events may wait before those of tasks are dropped. The rest
	// give an application its shape, and get as much room again.
	backlog = 1 << 17
)

// Feed moves events from the actors that publish them to a reader that may be
// slow. One that falls too far behind gets an EventsDropped for what it missed.
type Feed struct {
	// mu is never held while the reader runs.
	mu      sync.Mutex
	queue   []actors.Event
	dropped int
	closed  bool

	// reading guards spare, and is taken before mu.
	reading sync.Mutex
	read    func([]actors.Event)
	spare   []actors.Event
}

// NewFeed calls read with batches of events, one at a time. It must not keep the slice.
func NewFeed(read func([]actors.Event)) *Feed { return &Feed{read: read} }

// Listen is the subscriber.
func (f *Feed) Listen(e actors.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch n := len(f.queue); {
	case f.closed:
	case n >= 2*backlog || n >= backlog && isOfTask(e):
		f.dropped++
	default:
		if f.queue = append(f.queue, e); n == 0 {
			time.AfterFunc(gatherFor, f.Flush)
		}
	}
}

func isOfTask(e actors.Event) bool {
	switch e.Value.(type) {
	case backend.TaskStart, dagscheduler.TaskEnd:
		return true
	}
	return false
}

// Flush returns when the reader has had all events so far.
func (f *Feed) Flush() {
	f.reading.Lock()
	defer f.reading.Unlock()
	f.mu.Lock()
	batch, dropped := f.queue, f.dropped
	f.queue, f.dropped, f.spare = f.spare, 0, nil
	f.mu.Unlock()
	if dropped > 0 {
		batch = append(batch, actors.Event{Time: batch[len(batch)-1].Time, Value: EventsDropped{Count: dropped}})
	}
	if len(batch) > 0 {
		f.read(batch)
	}
	if clear(batch); cap(batch) < backlog/8 { // a burst's room is given back
		f.spare = batch[:0]
	}
}

// drain flushes, and has later events ignored.
func (f *Feed) drain() {
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	f.Flush()
}
