package actors_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	*testing.T
	system *actors.System
	inbox  *actors.Inbox
}

// inBothWorlds runs a test on goroutines and in the simulator.
func inBothWorlds(t *testing.T, test func(f fixture)) {
	for name, world := range map[string]actors.World{"real": nil, "sim": sim.New(sim.Config{Seed: 1})} {
		t.Run(name, func(t *testing.T) {
			system := actors.NewSystem(actors.Config{World: world})
			defer system.Kill(actors.ErrStopped)
			inbox, err := system.NewInbox()
			if err != nil {
				t.Fatal(err)
			}
			test(fixture{t, system, inbox})
		})
	}
}

func (f fixture) spawn(name string, receive actors.Func) actors.Ref {
	f.Helper()
	ref, err := f.system.Spawn(name, receive)
	if err != nil {
		f.Fatal(err)
	}
	return ref
}

func (f fixture) expect(wanted ...any) {
	f.Helper()
	for _, want := range wanted {
		if got, err := f.inbox.Next(f.Context()); err != nil || got != want {
			f.Fatalf("got %#v, %v; want %#v", got, err, want)
		}
	}
}

func TestMessagesArriveInOrderBetweenStartedAndStopped(t *testing.T) {
	inBothWorlds(t, func(f fixture) {
		echo := f.spawn("echo", func(ctx actors.Context, msg any) { ctx.Send(f.inbox.Ref(), [1]any{msg}) })
		f.system.Send(echo, 1)
		f.system.Send(echo, 2)
		if err := f.system.Stop(f.Context(), echo); err != nil {
			f.Fatal(err)
		}
		f.expect([1]any{actors.Started{}}, [1]any{1}, [1]any{2}, [1]any{actors.Stopped{}})
	})
}

func TestANameIsTakenUntilItsActorStops(t *testing.T) {
	inBothWorlds(t, func(f fixture) {
		idle := actors.Func(func(actors.Context, any) {})
		ref := f.spawn("one", idle)
		if _, err := f.system.Spawn("one", idle); err == nil {
			f.Fatal("a second actor got the name")
		}
		if err := f.system.Stop(f.Context(), ref); err != nil {
			f.Fatal(err)
		}
		f.spawn("one", idle)
	})
}

func TestACancelledTimerIsWithdrawnEvenAfterItFired(t *testing.T) {
	inBothWorlds(t, func(f fixture) {
		var a, b *actors.Timer
		f.spawn("timers", func(ctx actors.Context, msg any) {
			switch msg {
			case actors.Started{}:
				a, b = ctx.After(0, "first"), ctx.After(0, "first")
			case "first":
				a.Cancel()
				b.Cancel()
				ctx.Send(f.inbox.Ref(), msg)
				ctx.After(5*time.Millisecond, "last")
			case "last":
				ctx.Send(f.inbox.Ref(), msg)
			}
		})
		f.expect("first", "last")
	})
}

func TestTerminatedFollowsTheLastMessage(t *testing.T) {
	inBothWorlds(t, func(f fixture) {
		quitter := f.spawn("quitter", func(ctx actors.Context, msg any) {
			if msg == "quit" {
				ctx.Reply("goodbye")
				ctx.Stop()
			}
		})
		f.spawn("watcher", func(ctx actors.Context, msg any) {
			if msg == (actors.Started{}) {
				ctx.Watch(quitter)
				ctx.Send(quitter, "quit")
				return
			}
			ctx.Send(f.inbox.Ref(), msg)
		})
		f.expect("goodbye", actors.Terminated{Actor: quitter})
	})
}

func TestCancelledWorkStillReportsItsOutcome(t *testing.T) {
	inBothWorlds(t, func(f fixture) {
		f.spawn("worker", func(ctx actors.Context, msg any) {
			if msg != (actors.Started{}) {
				ctx.Send(f.inbox.Ref(), msg)
				return
			}
			ctx.Go(func(work context.Context) any { return actors.Sleep(work, time.Hour) })()
		})
		f.expect(context.Canceled)
	})
}

func TestAPanicEndsTheSystemWithItsStack(t *testing.T) {
	inBothWorlds(t, func(f fixture) {
		f.spawn("fragile", func(actors.Context, any) { panic("broken invariant") })
		_, err := f.inbox.Next(f.Context())
		var panicked *actors.PanicError
		if !errors.As(err, &panicked) || panicked.Value != "broken invariant" || !strings.Contains(panicked.Stack, "actors_test.go") {
			f.Fatalf("got %v", err)
		}
	})
}

func TestShutdownWaitsForWorkAndWakesInboxes(t *testing.T) {
	inBothWorlds(t, func(f fixture) {
		finished := false
		f.spawn("worker", func(ctx actors.Context, msg any) {
			if msg == (actors.Started{}) {
				ctx.Go(func(work context.Context) any {
					_ = actors.Sleep(work, time.Hour)
					finished = true
					return nil
				})
			}
		})
		if err := f.system.Shutdown(f.Context()); err != nil || !finished {
			f.Fatalf("finished: %v, error: %v", finished, err)
		}
		if _, err := f.inbox.Next(f.Context()); !errors.Is(err, actors.ErrStopped) {
			f.Fatalf("got %v", err)
		}
	})
}

func TestSubscribersSeePublishedEvents(t *testing.T) {
	inBothWorlds(t, func(f fixture) {
		defer f.system.Subscribe(func(e actors.Event) { f.system.Send(f.inbox.Ref(), e.Value) })()
		f.spawn("herald", func(ctx actors.Context, _ any) { ctx.Publish("news") })
		f.expect("news")
	})
}
