package actors

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/debug"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"
)

// PanicError is the reason that a system ended, if one of its actors panicked.
type PanicError struct {
	Actor Ref
	Value string
	Stack string
}

func (e *PanicError) Error() string {
	return fmt.Sprintf("actor %s panicked: %s\n%s", e.Actor, e.Value, e.Stack)
}

// cell is one running actor. It adapts an Actor to Proto.Actor, and holds the state behind the
// actor's Context.
type cell struct {
	system *System
	ref    Ref
	serial uint64
	actor  Actor
	pid    *actor.PID
	// life is cancelled when the actor stops, which cancels the actor's blocking work.
	life    context.Context
	cancel  context.CancelFunc
	stopped chan struct{}

	// watchers are the actors that watch this actor, and watching are the actors that it
	// watches. The system's lock guards both.
	watchers, watching map[*cell]struct{}

	// Only the goroutine that is running the mailbox touches the remaining fields.
	current  Envelope
	stopping bool
	held     []*letter
	rand     *rand.Rand
	log      *zerolog.Logger
}

// stopRequest stops an actor after the messages already in its mailbox. Proto.Actor's poison
// pill would be logged as a dead letter if the actor had already stopped itself.
type stopRequest struct{}

func newCell(s *System, name string, serial uint64, a Actor) *cell {
	c := &cell{
		system: s, ref: Ref{Name: name}, serial: serial, actor: a, stopped: make(chan struct{}),
		watchers: map[*cell]struct{}{}, watching: map[*cell]struct{}{},
	}
	c.life, c.cancel = context.WithCancel(s.life)
	return c
}

func (c *cell) post(l *letter) {
	l.To = c.ref
	proto().Root.Send(c.pid, l)
}

func (c *cell) requestStop() { c.post(&letter{Envelope: Envelope{Message: stopRequest{}}}) }

func (c *cell) receive(ctx actor.Context) {
	if c.system.life.Err() != nil {
		return
	}
	wasStopping := c.stopping
	switch m := ctx.Message().(type) {
	case *actor.Started:
		// Wait for Spawn, which holds the system's lock until it has set c.pid.
		c.system.cell(c.ref.Name)
		c.deliverOrHold(&letter{Envelope: Envelope{To: c.ref, Message: Started{}}})
	case *letter:
		c.deliverOrHold(m)
	case *actor.Stopped:
		c.finish()
	}
	if c.stopping && !wasStopping {
		ctx.Stop(ctx.Self())
	}
}

// deliverOrHold delivers a letter, or holds it while the system is paused. Held letters are
// delivered first, so the order is kept.
func (c *cell) deliverOrHold(l *letter) {
	s := c.system
	if tap := s.tap.Load(); tap != nil && (l.timer == nil || l.timer.Pending()) {
		(*tap)(l.Envelope)
	}
	if len(c.held) == 0 && !s.Paused() {
		c.deliver(l)
		return
	}
	for c.held = append(c.held, l); len(c.held) > 0 && !s.Paused(); {
		l, c.held[0] = c.held[0], nil
		c.held = c.held[1:]
		c.deliver(l)
	}
}

// deliver passes a letter to the actor, unless the actor is stopping or the letter is from a
// cancelled timer.
func (c *cell) deliver(l *letter) {
	if c.stopping || c.system.life.Err() != nil || l.timer != nil && !l.timer.expire() {
		return
	}
	switch l.Message.(type) {
	case stopRequest:
		c.stopping = true
	case resumed:
	default:
		c.handle(l.Envelope)
	}
}

func (c *cell) handle(e Envelope) {
	defer c.recoverPanic()
	c.current = e
	c.system.config.World.Handling(c.system.config.Name, e.From.Address, e.From.Name, c.ref.Name, e.Message)
	c.system.overhear(e)
	c.actor.Receive(Context{c}, e.Message)
	c.current = Envelope{}
}

// finish gives the actor its Stopped message, and then tells its watchers.
func (c *cell) finish() {
	c.handle(Envelope{To: c.ref, Message: Stopped{}})
	for _, watcher := range c.system.unregister(c) {
		watcher.post(&letter{Envelope: Envelope{Message: Terminated{Actor: c.ref}}})
	}
}

// recoverPanic must be deferred. It turns a panic into the end of the whole system.
func (c *cell) recoverPanic() {
	value := recover()
	if value == nil {
		return
	}
	err := &PanicError{Actor: c.ref, Value: fmt.Sprint(value), Stack: string(debug.Stack())}
	c.system.config.Log.Error().Msg(err.Error())
	c.system.config.World.Panicked(err)
	c.system.Kill(err)
}
