package actors

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/debug"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"
)

// PanicError is why a system ended when one of its actors panicked.
type PanicError struct {
	Actor Ref
	Value string
	Stack string
}

func (e *PanicError) Error() string {
	return fmt.Sprintf("actor %s panicked: %s\n%s", e.Actor, e.Value, e.Stack)
}

// cell adapts one Actor to Proto.Actor.
type cell struct {
	system *System
	ref    Ref
	serial uint64
	actor  Actor
	pid    *actor.PID
	// life ends with the actor, and cancels its blocking work.
	life   context.Context
	cancel context.CancelFunc
	gone   chan struct{}

	// These are guarded by the system's lock.
	watchers, watching map[*cell]struct{}

	// These belong to whichever goroutine runs the mailbox.
	current  Envelope
	stopping bool
	held     []*letter
	rand     *rand.Rand
	log      *zerolog.Logger
}

// stopRequest stops an actor from its queue. Unlike Proto.Actor's poison pill
// it can follow the actor's own Stop without becoming a logged dead letter.
type stopRequest struct{}

func newCell(s *System, name string, serial uint64, a Actor) *cell {
	c := &cell{
		system: s, ref: Ref{Name: name}, serial: serial, actor: a, gone: make(chan struct{}),
		watchers: map[*cell]struct{}{}, watching: map[*cell]struct{}{},
	}
	c.life, c.cancel = context.WithCancel(s.life)
	return c
}

func (c *cell) post(l *letter) {
	l.To = c.ref
	proto().Root.Send(c.pid, l)
}

func (c *cell) poison() { c.post(&letter{Envelope: Envelope{Message: stopRequest{}}}) }

func (c *cell) receive(ctx actor.Context) {
	if c.system.life.Err() != nil {
		return
	}
	wasStopping := c.stopping
	switch m := ctx.Message().(type) {
	case *actor.Started:
		// Spawn holds the lock until it has set pid.
		c.system.cell(c.ref.Name)
		c.admit(&letter{Envelope: Envelope{To: c.ref, Message: Started{}}})
	case *letter:
		c.admit(m)
	case *actor.Stopped:
		c.finish()
	}
	if c.stopping && !wasStopping {
		ctx.Stop(ctx.Self())
	}
}

// admit keeps letters back, in order, while the system is paused.
func (c *cell) admit(l *letter) {
	s := c.system
	if tap := s.tap.Load(); tap != nil && (l.timer == nil || l.timer.Pending()) {
		(*tap)(l.Envelope)
	}
	if len(c.held) == 0 && !s.Paused() {
		c.open(l)
		return
	}
	for c.held = append(c.held, l); len(c.held) > 0 && !s.Paused(); {
		l, c.held[0] = c.held[0], nil
		c.held = c.held[1:]
		c.open(l)
	}
}

func (c *cell) open(l *letter) {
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
	defer c.rescue()
	c.current = e
	c.system.config.World.Handling(c.system.config.Name, e.From.Address, e.From.Name, c.ref.Name, e.Message)
	c.system.overhear(e)
	c.actor.Receive(Context{c}, e.Message)
	c.current = Envelope{}
}

func (c *cell) finish() {
	c.handle(Envelope{To: c.ref, Message: Stopped{}})
	for _, watcher := range c.system.forget(c) {
		watcher.post(&letter{Envelope: Envelope{Message: Terminated{Actor: c.ref}}})
	}
}

// rescue, when deferred, turns a panic into the end of the system.
func (c *cell) rescue() {
	value := recover()
	if value == nil {
		return
	}
	err := &PanicError{Actor: c.ref, Value: fmt.Sprint(value), Stack: string(debug.Stack())}
	c.system.config.Log.Error().Msg(err.Error())
	c.system.config.World.Panicked(err)
	c.system.Kill(err)
}
