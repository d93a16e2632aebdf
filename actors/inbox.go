package actors

import (
	"context"
	"strconv"
	"sync"
)

// Inbox lets one ordinary goroutine exchange messages with actors. In a
// simulation, waiting on an inbox is what moves the simulation forward.
type Inbox struct {
	cell *cell
	// ready holds a token when a message may have arrived, or the inbox may have stopped.
	ready chan struct{}

	mu    sync.Mutex
	queue []any
}

// NewInbox returns an inbox, which the caller must close. It fails if the system has ended.
func (s *System) NewInbox() (*Inbox, error) {
	in := &Inbox{ready: make(chan struct{}, 1)}
	var err error
	in.cell, err = s.spawn(func(serial uint64) string { return "inbox-" + strconv.FormatUint(serial, 10) }, inboxActor{in})
	if err != nil {
		return nil, err
	}
	return in, nil
}

// Ref returns the reference that actors send to in order to reach the inbox.
func (in *Inbox) Ref() Ref { return in.cell.ref }

// Send sends a message whose reply comes to the inbox.
func (in *Inbox) Send(to Ref, msg any) {
	in.cell.system.Post(Envelope{From: in.cell.ref, To: to, Message: msg})
}

// Watch puts a Terminated in the inbox when a local actor stops.
func (in *Inbox) Watch(ref Ref) { Context{in.cell}.Watch(ref) }

// Next waits for the next message. It fails when ctx or the system ends.
func (in *Inbox) Next(ctx context.Context) (any, error) {
	system := in.cell.system
	for {
		if msg, ok := in.take(); ok {
			return msg, nil
		}
		if in.cell.life.Err() != nil {
			if err := system.Err(); err != nil {
				return nil, err
			}
			return nil, ErrStopped
		}
		if err := system.config.World.Wait(ctx, in.ready); err != nil && in.cell.life.Err() == nil {
			return nil, err
		}
	}
}

// Close discards the inbox, and any messages that are sent to it later.
func (in *Inbox) Close() { in.cell.requestStop() }

// inboxActor is the actor that fills an Inbox. It is a separate type so that Inbox does not
// export Receive.
type inboxActor struct{ *Inbox }

func (in inboxActor) Receive(_ Context, msg any) {
	switch msg.(type) {
	case Started, Stopped:
		return
	}
	in.mu.Lock()
	in.queue = append(in.queue, msg)
	in.mu.Unlock()
	in.wake()
}

func (in *Inbox) wake() {
	select {
	case in.ready <- struct{}{}:
	default:
	}
}

func (in *Inbox) take() (msg any, ok bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.queue) == 0 {
		return nil, false
	}
	msg, in.queue[0] = in.queue[0], nil
	in.queue = in.queue[1:]
	return msg, true
}
