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

// podWorker is the actor that plays the worker's part for the one executor in a pod. It stops when the
// executor has ended.
type podWorker struct {
	launcher standalone.Launcher
	identity executor.Identity
	app      standalone.ApplicationDescription

	kill       func()
	deadline   *actors.Timer
	registered bool
	// exit is set before the process ends if the podWorker kills it, because the podWorker then knows
	// the reason best.
	exit executor.Exit
}

func (k *podWorker) Receive(ctx actors.Context, msg any) {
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

func (k *podWorker) onProcessStarted(ctx actors.Context) {
	if !k.registered {
		k.deadline = ctx.After(registerWithin, registrationOverdue{})
	}
}

func (k *podWorker) end(code int, reason string) {
	k.exit = executor.Exit{Code: code, Reason: reason}
	k.kill()
}

// onProcessExited makes the exit code say whether the executor ever registered. The Master has no
// other way to learn that.
func (k *podWorker) onProcessExited(ctx actors.Context, exit executor.Exit) {
	if !k.registered && exit.Code != executor.ExitDriverUnreachable {
		exit.Code = executor.ExitCannotStart
	}
	if k.exit == (executor.Exit{}) {
		k.exit = exit
	}
	ctx.Stop()
}
