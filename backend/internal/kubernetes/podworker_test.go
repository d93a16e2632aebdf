package kubernetes

import (
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor"
)

// script is a launcher whose process brings about one message each minute.
type script []any

func (s script) Launch(ctx actors.Context, _ executor.Identity, _ standalone.ApplicationDescription) (kill func()) {
	ctx.Send(ctx.Self(), standalone.ProcessStarted{})
	for i, msg := range s {
		ctx.After(time.Second+time.Duration(i)*time.Minute, msg)
	}
	return func() { ctx.Send(ctx.Self(), exited(-1, "killed")) }
}

func exited(code int, reason string) standalone.ProcessExited {
	return standalone.ProcessExited{Exit: executor.Exit{Code: code, Reason: reason}}
}

func TestAPodsExitCodeSaysHowFarItsExecutorGot(t *testing.T) {
	for _, c := range []struct {
		script script
		code   int
		reason string
	}{
		{script{executor.ExecutorRunning{}, exited(2, "panic")}, 2, "panic"},
		{script{exited(2, "panic")}, executor.ExitCannotStart, "panic"},
		{script{exited(executor.ExitDriverUnreachable, "refused")}, executor.ExitDriverUnreachable, "refused"},
		{script{}, executor.ExitCannotStart, "did not register"},
		{script{executor.ExecutorRunning{}, terminate{}}, executor.ExitSignalled, "asked to end"},
	} {
		world, k := sim.New(sim.Config{}), &podWorker{launcher: c.script}
		system := actors.NewSystem(actors.Config{World: world})
		ref, err := system.Spawn("worker", k)
		if err == nil {
			err = system.Join(t.Context(), ref)
		}
		if err != nil || k.exit.Code != c.code || !strings.Contains(k.exit.Reason, c.reason) {
			t.Errorf("%+v: got %+v, %v; want %d and %q", c.script, k.exit, err, c.code, c.reason)
		}
	}
}

var withFallback = map[string]string{"storage.decommission.fallbackStorage.path": "s3://bucket"}

func TestAPodWithFallbackStorageLetsItsExecutorDrain(t *testing.T) {
	k := &podWorker{launcher: script{}, app: standalone.ApplicationDescription{Settings: withFallback}}
	system, drained := actors.NewSystem(actors.Config{World: sim.New(sim.Config{})}), false
	ref, err := system.Spawn("worker", k)
	if err == nil {
		_, err = system.Spawn("executor", actors.Func(func(ctx actors.Context, msg any) {
			switch msg.(type) {
			case actors.Started:
				ctx.Send(ref, executor.ExecutorRunning{})
				ctx.Send(ref, terminate{})
			case executor.Decommission:
				ctx.After(10*time.Second, executor.StopExecutor{})
			case executor.StopExecutor:
				drained = true
				ctx.Send(ref, exited(executor.ExitOK, ""))
			}
		}))
	}
	if err == nil {
		err = system.Join(t.Context(), ref)
	}
	if err != nil || !drained || k.exit.Code != executor.ExitSignalled {
		t.Errorf("got %+v, %v; drained: %v", k.exit, err, drained)
	}
}
