package actors

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"
)

// proto is the one Proto.Actor system of the process. Making one takes
// megabytes and milliseconds, too much for each of thousands of simulated
// nodes, and it holds nothing but the table of PIDs.
var proto = sync.OnceValue(func() *actor.ActorSystem {
	system := actor.NewActorSystem(
		// Panics and dead letters are logged by the System they belong to.
		actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
			return slog.New(zerolog.NewSlogHandler(zerolog.Nop()))
		}),
		// The throttle keeps a goroutine for this long after a dead letter.
		actor.WithDeadLetterThrottleInterval(time.Millisecond),
	)
	// The table of PIDs is 32,768 maps, each of which keeps its memory once an id has
	// fallen in it. Every job has an actor, so a driver would grow by 10 MB. 32 will do.
	table := system.ProcessRegistry.LocalPIDs
	table.LocalPIDs = slices.Clone(table.LocalPIDs[:1])
	system.ProcessRegistry.RegisterAddressResolver(func(pid *actor.PID) (actor.Process, bool) {
		return remoteProcess{}, pid.Address == elsewhere.Address
	})
	return system
})

// elsewhere stands for every remote actor. The envelope says which.
var elsewhere = actor.NewPID("remote", "any")

// letter is what travels through Proto.Actor.
type letter struct {
	Envelope
	// timer is set if a timer sent the letter, which Cancel can still withdraw.
	timer *Timer
	// via is set on letters to elsewhere.
	via Transport
}

// IgnoreDeadLetterLogging keeps payloads out of Proto.Actor's log.
func (*letter) IgnoreDeadLetterLogging() {}

type remoteProcess struct{}

func (remoteProcess) SendUserMessage(_ *actor.PID, message any) {
	if l, ok := message.(*letter); ok {
		l.via.Carry(l.Envelope)
	}
}

// Lifecycle messages never leave a node, so no peer can stop an actor.
func (remoteProcess) SendSystemMessage(*actor.PID, any) {}
func (remoteProcess) Stop(*actor.PID)                   {}
