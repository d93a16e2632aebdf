package standalone

import (
	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor"
)

// Launcher starts executors for a Worker.
type Launcher interface {
	// Launch must not block. It sends the calling actor ProcessStarted if it gets
	// that far, and always ProcessExited. The executor ends when kill is called
	// or the actor stops.
	Launch(ctx actors.Context, identity executor.Identity, app ApplicationDescription) (kill func())
}
