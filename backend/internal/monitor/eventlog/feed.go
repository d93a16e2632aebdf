package eventlog

import (
	"sync"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
)

const (
	// batchDelay is how long events are collected into a batch. Waking the reader for each event would
	// cost more than handling the event.
	batchDelay = 5 * time.Millisecond
	// maxBacklog is how many events may be queued before task events are dropped. Other events describe
	// the application's jobs and executors, and are dropped only at twice this limit.
	maxBacklog = 1 << 17
)

// Feed queues events between the actors that publish them and a reader that may be slow. A reader that
// falls too far behind gets an EventsDropped in place of the events that it missed.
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

// NewFeed returns a Feed that calls read with one batch of events at a time. The function read must not
// keep the slice.
func NewFeed(read func([]actors.Event)) *Feed { return &Feed{read: read} }

// Listen queues an event. It never waits for the reader.
func (f *Feed) Listen(e actors.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch n := len(f.queue); {
	case f.closed:
	case n >= 2*maxBacklog || n >= maxBacklog && isTaskEvent(e):
		f.dropped++
	default:
		if f.queue = append(f.queue, e); n == 0 {
			time.AfterFunc(batchDelay, f.Flush)
		}
	}
}

func isTaskEvent(e actors.Event) bool {
	switch e.Value.(type) {
	case backend.TaskStart, dagscheduler.TaskEnd:
		return true
	}
	return false
}

// Flush returns once the reader has been given every event queued so far.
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
	if clear(batch); cap(batch) < maxBacklog/8 { // a buffer that grew in a burst is left to the garbage collector
		f.spare = batch[:0]
	}
}

// drain flushes the queue, and makes Listen ignore later events.
func (f *Feed) drain() {
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	f.Flush()
}
