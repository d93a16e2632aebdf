// Package sim runs actor systems deterministically: one message at a time, in
// an order drawn from a seed, on a virtual clock.
//
//	world := sim.New(sim.Config{Seed: 7})
//	node := actors.NewSystem(actors.Config{Name: "a", World: world})
//	node.Spawn("greeter", &greeter{})
//	err := world.Run(time.Minute) // returns at once
//
// A simulation has no goroutine of its own. It advances only while a goroutine calls
// Run or waits on one of its systems, for example through an actors.Inbox. Handling a
// message takes no virtual time: the clock jumps to the next timer when every mailbox
// is empty. The same seed gives the same run as long as one goroutine drives it.
package sim

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/vonk/vonk/actors/internal/world"
)

// ErrIdle is the error of waiting for something that can no longer happen.
var ErrIdle = errors.New("the simulation has no message or timer left")

// Start is the time at which every simulation begins.
var Start = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// Config describes a simulation.
type Config struct {
	Seed uint64
	// Trace, if set, sees every message just before it is handled.
	Trace func(Delivery)
}

// Delivery is one step of a trace.
type Delivery struct {
	// Elapsed is the virtual time since Start.
	Elapsed time.Duration
	// Node is the receiver's system. From is empty if no actor sent the message.
	Node, From, To string
	// FromAddress is the address of the sender's node, if that is not the receiver's node.
	FromAddress string
	Message     any
}

// Sim is a simulated world, for actors.Config.
type Sim struct {
	world.Sealed
	seed  uint64
	trace func(Delivery)

	// stepping is held while actor code runs, so that only one step runs at a time.
	stepping sync.Mutex

	// mu guards the remaining fields, which both the running actor and other goroutines use.
	mu      sync.Mutex
	rand    *rand.Rand
	elapsed time.Duration
	timers  timerQueue
	// ready lists the mailboxes that hold a message.
	ready   []*mailbox
	failure error
}

// New returns a simulation at Start.
func New(config Config) *Sim {
	return &Sim{seed: config.Seed, trace: config.Trace, rand: rand.New(rand.NewPCG(config.Seed, 0))}
}

// Seed returns Config.Seed. Use it to seed a random source without drawing from the
// simulation's own, which would change the run.
func (s *Sim) Seed() uint64 { return s.seed }

// Run advances the virtual clock by d. If d is zero, it only empties the mailboxes. It returns
// the first panic of an actor on any node.
func (s *Sim) Run(d time.Duration) error {
	s.stepping.Lock()
	defer s.stepping.Unlock()
	until := s.Elapsed() + d
	for {
		if moved, err := s.step(until); err != nil {
			return err
		} else if !moved {
			break
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.elapsed = until
	return nil
}

// Wait runs the simulation until it can receive from ready.
func (s *Sim) Wait(ctx context.Context, ready <-chan struct{}) error {
	for {
		if done, err := s.stepUnless(ready); done || err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

func (s *Sim) stepUnless(ready <-chan struct{}) (done bool, err error) {
	s.stepping.Lock()
	defer s.stepping.Unlock()
	select {
	case <-ready:
		return true, nil
	default:
	}
	moved, err := s.step(forever)
	if err == nil && !moved {
		err = ErrIdle
	}
	return false, err
}

// step handles one message. If there is no message, it fires the next timer that is due by until.
func (s *Sim) step(until time.Duration) (moved bool, err error) {
	s.mu.Lock()
	if s.failure != nil {
		defer s.mu.Unlock()
		return false, s.failure
	}
	if len(s.ready) > 0 {
		box, msg, system := s.takeMessage()
		s.mu.Unlock()
		box.deliver(msg, system)
		return true, nil
	}
	due := s.timers.takeDue(until)
	if due == nil {
		s.mu.Unlock()
		return false, nil
	}
	s.elapsed = due.at
	s.mu.Unlock()
	due.fire()
	return true, nil
}

// Elapsed returns the virtual time since Start.
func (s *Sim) Elapsed() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.elapsed
}

// Now reads the virtual clock.
func (s *Sim) Now() time.Time { return Start.Add(s.Elapsed()) }

// NewRand returns a random source that is derived from the seed.
func (s *Sim) NewRand() *rand.Rand {
	s.mu.Lock()
	defer s.mu.Unlock()
	return rand.New(rand.NewPCG(s.rand.Uint64(), s.rand.Uint64()))
}

// Handling passes a message to Config.Trace. Systems call it just before an actor handles the message.
func (s *Sim) Handling(node, fromAddress, from, to string, msg any) {
	if s.trace != nil {
		s.trace(Delivery{Elapsed: s.Elapsed(), Node: node, From: from, To: to, FromAddress: fromAddress, Message: msg})
	}
}

// Panicked ends the whole simulation. Systems call it when an actor panics. If only the
// actor's node ended, the other nodes would recover and hide the bug.
func (s *Sim) Panicked(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		s.failure = err
	}
}
