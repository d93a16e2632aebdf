package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/eventstream"
	"github.com/rs/zerolog"

	"github.com/vonk/vonk/actors/internal/world"
)

// ErrStopped is the error of waiting on a system that was shut down.
var ErrStopped = errors.New("actor system stopped")

// World supplies a system's clock, randomness and scheduling. There are two: the real world,
// and the simulation of package sim.
type World = world.World

// Config describes a System. The zero value is a silent system in the real world.
type Config struct {
	// Name identifies the node in traces.
	Name      string
	Log       zerolog.Logger
	World     World
	Transport Transport
}

// System holds the actors of one node. Its methods are for ordinary goroutines
// and safe for concurrent use; actors use their Context.
type System struct {
	config Config
	events *eventstream.EventStream
	// life is cancelled when the system ends. Its cause is the reason.
	life context.Context
	end  context.CancelCauseFunc
	busy workCount
	// pool runs mailboxes and blocking work. Systems do not share a pool, because goroutines
	// inherit profiler labels.
	pool world.Pool

	throttle   throttle
	tap        atomic.Pointer[func(Envelope)]
	overhearer atomic.Pointer[func(Envelope)]

	mu      sync.RWMutex
	cells   map[string]*cell
	spawned uint64
}

// NewSystem returns a system with no actors.
func NewSystem(config Config) *System {
	pool := make(world.Pool)
	if config.World == nil {
		config.World = world.Real{Pool: pool}
	}
	s := &System{config: config, pool: pool, events: eventstream.NewEventStream(), cells: map[string]*cell{}}
	s.throttle.world = config.World
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

// Spawn starts an actor. It fails if the name is taken or the system has ended.
func (s *System) Spawn(name string, a Actor) (Ref, error) {
	c, err := s.spawn(func(uint64) string { return name }, a)
	if err != nil {
		return Ref{}, err
	}
	return c.ref, nil
}

func (s *System) spawn(name func(serial uint64) string, a Actor) (*cell, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Err(); err != nil {
		return nil, err
	}
	s.spawned++
	c := newCell(s, name(s.spawned), s.spawned, a)
	if s.cells[c.ref.Name] != nil {
		c.cancel()
		return nil, fmt.Errorf("an actor named %q is already running", c.ref.Name)
	}
	s.cells[c.ref.Name] = c
	c.pid = proto().Root.Spawn(actor.PropsFromFunc(c.receive, actor.WithMailbox(s.config.World.NewMailbox), actor.WithDispatcher(s.pool)))
	return c, nil
}

func (s *System) cell(name string) *cell {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.cells[name]
}

// Lookup finds a running actor of this system.
func (s *System) Lookup(name string) (Ref, bool) { return Ref{Name: name}, s.cell(name) != nil }

// Send sends a message that has no sender.
func (s *System) Send(to Ref, msg any) { s.Post(Envelope{To: to, Message: msg}) }

// Post sends an envelope. It drops the envelope if the receiver is not running.
func (s *System) Post(e Envelope) {
	if !e.To.Local() {
		if s.overhear(e); s.config.Transport != nil {
			proto().Root.Send(remotePID, &letter{Envelope: e, via: s.config.Transport})
		}
		return
	}
	if c := s.cell(e.To.Name); c != nil {
		proto().Root.Send(c.pid, &letter{Envelope: e})
		return
	}
	s.config.Log.Trace().Str("to", e.To.Name).Type("type", e.Message).Msg("dead letter")
}

// Tap sets a function that sees each message that reaches a local actor. It runs on the
// actor's goroutine, just before the actor gets the message. It replaces an earlier tap.
func (s *System) Tap(f func(Envelope)) { s.tap.Store(&f) }

// Overhear sets a function that sees each message when a local actor handles it, or when it is
// sent to another node. The function must not block, and replaces an earlier one.
func (s *System) Overhear(f func(Envelope)) { s.overhearer.Store(&f) }

func (s *System) overhear(e Envelope) {
	if f := s.overhearer.Load(); f != nil {
		(*f)(e)
	}
}

// Now reads the system's clock.
func (s *System) Now() time.Time { return s.config.World.Now() }

// Stop stops a local actor after the messages already sent to it, and waits until it has stopped.
func (s *System) Stop(ctx context.Context, ref Ref) error {
	c := s.cell(ref.Name)
	if c == nil || !ref.Local() {
		return nil
	}
	c.requestStop()
	return s.config.World.Wait(ctx, c.stopped)
}

// Join waits until a local actor has stopped. If the system has ended, it
// returns the reason.
func (s *System) Join(ctx context.Context, ref Ref) error {
	if c := s.cell(ref.Name); c != nil && ref.Local() {
		if err := s.config.World.Wait(ctx, c.stopped); err != nil {
			return err
		}
	}
	return s.Err()
}

// Shutdown stops every actor, the newest first, and waits for the blocking work that they
// started. If ctx ends first, or the system is paused, it kills the remaining actors.
func (s *System) Shutdown(ctx context.Context) error {
	defer s.Kill(ErrStopped)
	if s.Paused() {
		s.Kill(ErrStopped)
	}
	for _, c := range slices.Backward(s.cellsInSpawnOrder()) {
		if err := s.Stop(ctx, c.ref); err != nil {
			return err
		}
	}
	s.Kill(ErrStopped)
	return s.config.World.Wait(ctx, s.busy.idle())
}

// Kill ends the system as a crash would: no actor gets another message, not even Stopped. If
// Kill is called several times, waiters get the first cause.
func (s *System) Kill(cause error) {
	s.end(cause)
	for _, c := range s.cellsInSpawnOrder() {
		proto().ProcessRegistry.Remove(c.pid)
		s.unregister(c)
	}
}

// Err returns why the system ended, or nil while it runs.
func (s *System) Err() error {
	if s.life.Err() == nil {
		return nil
	}
	return context.Cause(s.life)
}

func (s *System) cellsInSpawnOrder() []*cell {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.SortedFunc(maps.Values(s.cells), bySerial)
}

func bySerial(a, b *cell) int { return cmp.Compare(a.serial, b.serial) }

// unregister removes an actor from the system's tables, and returns the actors that watch it.
func (s *System) unregister(c *cell) (watchers []*cell) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cells[c.ref.Name] != c {
		return nil
	}
	delete(s.cells, c.ref.Name)
	for watched := range c.watching {
		delete(watched.watchers, c)
	}
	for watcher := range c.watchers {
		delete(watcher.watching, c)
	}
	c.cancel()
	close(c.stopped)
	// Wake an inbox's reader from this goroutine. If another goroutine did it, a simulation
	// would keep running until that goroutine was scheduled.
	if in, ok := c.actor.(inboxActor); ok {
		in.wake()
	}
	return slices.SortedFunc(maps.Keys(c.watchers), bySerial)
}

// watch adds a watcher to the named actor, and reports whether that actor is running.
// Proto.Actor's own Watch is not used, because its notice overtakes the last messages of the
// actor that stopped.
func (s *System) watch(watcher *cell, name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	watched := s.cells[name]
	if watched == nil {
		return false
	}
	watched.watchers[watcher] = struct{}{}
	watcher.watching[watched] = struct{}{}
	return true
}
