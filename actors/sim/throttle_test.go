package sim_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
)

func TestWorkIsLateByExactlyTheTimeLost(t *testing.T) {
	const s = time.Second
	slow := func(system *actors.System) func() { return system.Slow(4) }
	for name, c := range map[string]struct {
		begin                 func(*actors.System) (end func())
		from, to, cancel, due time.Duration
	}{
		"a pause within":       {(*actors.System).Pause, 2 * s, 5 * s, 0, 13 * s},
		"a pause past its end": {(*actors.System).Pause, 2 * s, 50 * s, 0, 58 * s},
		"slow throughout":      {slow, 0, time.Hour, 0, 40 * s},
		"slow for a while":     {slow, 2 * s, 22 * s, 0, 25 * s},
		"cancelled when late":  {slow, 0, time.Hour, 15 * s, 15 * s},
	} {
		world := sim.New(sim.Config{})
		system := actors.NewSystem(actors.Config{World: world})
		var arrived []time.Duration
		ref, err := system.Spawn("worker", actors.Func(func(ctx actors.Context, msg any) {
			switch m := msg.(type) {
			case actors.Started:
				cancel := ctx.Go(func(work context.Context) any {
					actors.Spend(work, 10*s)
					return "done"
				})
				if c.cancel > 0 {
					ctx.After(c.cancel, cancel)
				}
			case func():
				m()
			case string:
				arrived = append(arrived, world.Elapsed())
			}
		}))
		world.AfterFunc(c.from, func() { world.AfterFunc(c.to-c.from, c.begin(system)) })
		if err != nil || world.Run(2*time.Hour) != nil || !slices.Equal(arrived, []time.Duration{c.due}) {
			t.Errorf("%s: %v got its outcome at %v, not %v (%v)", name, ref, arrived, c.due, err)
		}
		system.Kill(actors.ErrStopped)
	}
}

func TestAPausedSystemKeepsItsMessagesInOrderUntilTheLastPauseEnds(t *testing.T) {
	world := sim.New(sim.Config{})
	system := actors.NewSystem(actors.Config{World: world})
	first, second := system.Pause(), system.Pause()
	var got []any
	ref, _ := system.Spawn("late", actors.Func(func(_ actors.Context, msg any) { got = append(got, msg) }))
	system.Send(ref, 1)
	first()
	system.Send(ref, 2)
	if err := world.Run(time.Hour); err != nil || len(got) > 0 {
		t.Fatalf("while paused: %v, %v", got, err)
	}
	second()
	if err := world.Run(0); err != nil || !slices.Equal(got, []any{actors.Started{}, 1, 2}) {
		t.Fatalf("after the pause: %v, %v", got, err)
	}
	if system.Pause(); system.Shutdown(t.Context()) != nil {
		t.Fatal("a paused system cannot be shut down")
	}
}
