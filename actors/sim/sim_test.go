package sim_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
)

// gossip has five actors pass counters to random peers, and returns the trace.
func gossip(t *testing.T, seed uint64) (trace []string) {
	world := sim.New(sim.Config{Seed: seed, Trace: func(d sim.Delivery) { trace = append(trace, fmt.Sprint(d)) }})
	system := actors.NewSystem(actors.Config{World: world})
	defer system.Kill(actors.ErrStopped)
	for i := range 5 {
		if _, err := system.Spawn(fmt.Sprint(i), actors.Func(func(ctx actors.Context, msg any) {
			if hops, ok := msg.(int); !ok {
				ctx.After(time.Second, 20)
			} else if hops > 0 {
				ctx.Send(actors.Ref{Name: fmt.Sprint(ctx.Rand().IntN(5))}, hops-1)
			}
		})); err != nil {
			t.Fatal(err)
		}
	}
	if err := world.Run(time.Minute); err != nil {
		t.Fatal(err)
	}
	return trace
}

func TestTheSeedDecidesTheOrder(t *testing.T) {
	for seed := range uint64(20) {
		trace := gossip(t, seed)
		if len(trace) != 5*22 {
			t.Fatalf("seed %d: %d deliveries", seed, len(trace))
		}
		if !slices.Equal(trace, gossip(t, seed)) {
			t.Errorf("seed %d did not replay", seed)
		}
		if slices.Equal(trace, gossip(t, seed+1)) {
			t.Errorf("seeds %d and %d gave the same run", seed, seed+1)
		}
	}
}

func TestWorkTakesItsDeclaredTimeUnlessCancelled(t *testing.T) {
	world := sim.New(sim.Config{})
	system := actors.NewSystem(actors.Config{World: world})
	defer system.Kill(actors.ErrStopped)
	spend := func(name string) func(context.Context) any {
		return func(work context.Context) any {
			actors.Spend(work, time.Hour)
			return name
		}
	}
	var cancel func()
	arrived := map[string]time.Duration{}
	if _, err := system.Spawn("worker", actors.Func(func(ctx actors.Context, msg any) {
		switch m := msg.(type) {
		case actors.Started:
			ctx.Go(spend("whole"))
			cancel = ctx.Go(spend("cut"))
			ctx.After(time.Minute, true)
		case bool:
			cancel()
		case string:
			arrived[m] = ctx.Now().Sub(sim.Start)
		}
	})); err != nil {
		t.Fatal(err)
	}
	if err := world.Run(2 * time.Hour); err != nil || arrived["whole"] != time.Hour || arrived["cut"] != time.Minute {
		t.Fatalf("got %v, %v", arrived, err)
	}
}

func TestWaitingForNothingIsAnErrorNotAHang(t *testing.T) {
	system := actors.NewSystem(actors.Config{World: sim.New(sim.Config{})})
	defer system.Kill(actors.ErrStopped)
	inbox, err := system.NewInbox()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := inbox.Next(t.Context()); !errors.Is(err, sim.ErrIdle) {
		t.Fatalf("got %v", err)
	}
}
