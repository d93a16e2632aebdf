package kubernetes

import (
	"fmt"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor"
)

// registerWithin is how long a process has to register with its driver.
const registerWithin = 20 * time.Second

// keeper is the actor in a pod that its executor takes for a worker. It stops when
// the executor has ended.
type keeper struct {
	launcher standalone.Launcher
	identity executor.Identity
	app      standalone.ApplicationDescription

	kill       func()
	deadline   *actors.Timer
	registered bool
	// exit is set early if the keeper ends the process, since it then knows best why.
	exit executor.Exit
}

func (k *keeper) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case actors.Started:
		k.kill = k.launcher.Launch(ctx, k.identity, k.app)
	case standalone.ProcessStarted:
		k.onProcessStarted(ctx)
	case executor.ExecutorRunning:
		k.registered = true
		k.deadline.Cancel()
	case registrationOverdue:
		k.end(executor.ExitCannotStart, fmt.Sprintf("it did not register with the driver within %v: main must call rdd.Init or rdd.Main before anything slow", registerWithin))
	case terminate:
		k.end(executor.ExitSignalled, "its pod was asked to end")
	case standalone.ProcessExited:
		k.onProcessExited(ctx, m.Exit)
	}
}

func (k *keeper) onProcessStarted(ctx actors.Context) {
	if !k.registered {
		k.deadline = ctx.After(registerWithin, registrationOverdue{})
	}
}

func (k *keeper) end(code int, reason string) {
	k.exit = executor.Exit{Code: code, Reason: reason}
	k.kill()
}

// onProcessExited puts in the code whether the executor ever registered, which the
// Master has no other way to learn.
func (k *keeper) onProcessExited(ctx actors.Context, exit executor.Exit) {
	if !k.registered && exit.Code != executor.ExitDriverUnreachable {
		exit.Code = executor.ExitCannotStart
	}
	if k.exit == (executor.Exit{}) {
		k.exit = exit
	}
	ctx.Stop()
}
