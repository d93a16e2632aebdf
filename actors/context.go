package actors

import (
	"math/rand/v2"
	"time"

	"github.com/rs/zerolog"
)

// Context is an actor's only access to the outside world. It stays the same for the actor's
// whole life, but may be used only while the actor handles a message.
type Context struct{ cell *cell }

// Self returns the actor's own reference.
func (c Context) Self() Ref { return c.cell.ref }

// Sender returns the sender of the current message, or the zero Ref if no actor sent it.
func (c Context) Sender() Ref { return c.cell.current.From }

// Tag returns the current message's tag, which matches a reply to its request.
func (c Context) Tag() uint64 { return c.cell.current.Tag }

// Send sends a message. Messages from one actor to another arrive in order.
func (c Context) Send(to Ref, msg any) { c.SendTagged(to, 0, msg) }

// SendTagged sends a message with a tag. Use it to send a request, or to reply later to a
// request whose Sender and Tag the actor has saved.
func (c Context) SendTagged(to Ref, tag uint64, msg any) {
	c.cell.system.Post(Envelope{From: c.cell.ref, To: to, Tag: tag, Message: msg})
}

// Reply answers the current message.
func (c Context) Reply(msg any) { c.SendTagged(c.Sender(), c.Tag(), msg) }

// Now reads the clock.
func (c Context) Now() time.Time { return c.cell.system.Now() }

// Rand returns the actor's own random source.
func (c Context) Rand() *rand.Rand {
	if c.cell.rand == nil {
		c.cell.rand = c.cell.system.config.World.NewRand()
	}
	return c.cell.rand
}

// Log returns a logger that names the actor.
func (c Context) Log() *zerolog.Logger {
	if c.cell.log == nil {
		c.cell.log = new(c.cell.system.config.Log.With().Str("actor", c.cell.ref.Name).Logger())
	}
	return c.cell.log
}

// Watch asks for a Terminated message when a local actor stops. If that actor is not running,
// the message is sent at once.
func (c Context) Watch(ref Ref) {
	if !c.cell.system.watch(c.cell, ref.Name) {
		c.Send(c.Self(), Terminated{Actor: ref})
	}
}

// Stop stops the actor after the current message. Only Stopped is delivered after that.
func (c Context) Stop() { c.cell.stopping = true }

// Transport returns the system's transport, for the package that provides it.
func (c Context) Transport() Transport { return c.cell.system.config.Transport }

// Timer is a message that an actor has scheduled for itself.
type Timer struct {
	cancel func()
	over   bool
}

// After sends the actor a message once d has passed.
func (c Context) After(d time.Duration, msg any) *Timer {
	t := &Timer{}
	t.cancel = c.cell.system.config.World.AfterFunc(d, func() {
		c.cell.post(&letter{Envelope: Envelope{From: c.cell.ref, Message: msg}, timer: t})
	})
	return t
}

// Cancel withdraws the timer's message, even if it is already in the mailbox. Cancelling a nil
// Timer does nothing.
func (t *Timer) Cancel() {
	if t.expire() {
		t.cancel()
	}
}

// Pending reports whether the timer's message is still to come. It is false for a nil Timer.
func (t *Timer) Pending() bool { return t != nil && !t.over }

func (t *Timer) expire() (wasPending bool) {
	if !t.Pending() {
		return false
	}
	t.over = true
	return true
}
