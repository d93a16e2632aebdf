package actors

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"
)

// proto returns the Proto.Actor system that all Systems of the process share. Making one takes
// megabytes and milliseconds, too much for each of thousands of simulated nodes. Sharing is
// safe, because it holds nothing but the table of PIDs.
var proto = sync.OnceValue(func() *actor.ActorSystem {
	system := actor.NewActorSystem(
		// Proto.Actor logs nothing: each System logs its own panics and dead letters.
		actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
			return slog.New(zerolog.NewSlogHandler(zerolog.Nop()))
		}),
		// Proto.Actor keeps a goroutine alive for this long after a dead letter.
		actor.WithDeadLetterThrottleInterval(time.Millisecond),
	)
	// The table of PIDs is sharded into 32,768 maps, and a map that has held a PID never frees
	// its memory. Every job has an actor, so a driver would grow by 10 MB. Keep only the first
	// 32 maps.
	table := system.ProcessRegistry.LocalPIDs
	table.LocalPIDs = slices.Clone(table.LocalPIDs[:1])
	system.ProcessRegistry.RegisterAddressResolver(func(pid *actor.PID) (actor.Process, bool) {
		return remoteProcess{}, pid.Address == remotePID.Address
	})
	return system
})

// remotePID stands for every remote actor. The envelope names the real receiver.
var remotePID = actor.NewPID("remote", "any")

// letter wraps an Envelope for its way through Proto.Actor.
type letter struct {
	Envelope
	// timer is set if a timer sent the letter, so that Timer.Cancel can still withdraw it.
	timer *Timer
	// via is the transport that carries a letter to remotePID. It is nil on local letters.
	via Transport
}

// IgnoreDeadLetterLogging keeps payloads out of Proto.Actor's log.
func (*letter) IgnoreDeadLetterLogging() {}

// remoteProcess is the Proto.Actor process behind remotePID. It hands letters to their transport.
type remoteProcess struct{}

func (remoteProcess) SendUserMessage(_ *actor.PID, message any) {
	if l, ok := message.(*letter); ok {
		l.via.Carry(l.Envelope)
	}
}

// Lifecycle messages never leave a node, so no peer can stop an actor.
func (remoteProcess) SendSystemMessage(*actor.PID, any) {}
func (remoteProcess) Stop(*actor.PID)                   {}
