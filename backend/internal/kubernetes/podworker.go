package kubernetes

import (
	"fmt"
	"strings"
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
	// backend is the executor's endpoint, once it has registered.
	backend actors.Ref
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
		k.registered, k.backend = true, ctx.Sender()
		k.deadline.Cancel()
	case registrationOverdue:
		k.end(executor.ExitCannotStart, fmt.Sprintf("it did not register with the driver within %v: main must call rdd.Init or rdd.Main before anything slow", registerWithin))
	case terminate:
		k.onTerminate(ctx)
	case standalone.ProcessExited:
		k.onProcessExited(ctx, m.Exit)
	}
}

func (k *podWorker) onProcessStarted(ctx actors.Context) {
	if !k.registered {
		k.deadline = ctx.After(registerWithin, registrationOverdue{})
	}
}

// onTerminate lets an executor with fallback storage drain. The driver then stops the executor, or
// the kubelet kills the pod when its grace period is over.
func (k *podWorker) onTerminate(ctx actors.Context) {
	const reason = "its pod was asked to end"
	if !k.registered || !hasFallbackStorage(k.app) {
		k.end(executor.ExitSignalled, reason)
		return
	}
	k.exit = executor.Exit{Code: executor.ExitSignalled, Reason: reason}
	ctx.Send(k.backend, executor.Decommission{})
}

func hasFallbackStorage(app standalone.ApplicationDescription) bool {
	return strings.TrimSpace(app.Settings["storage.decommission.fallbackStorage.path"]) != ""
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
