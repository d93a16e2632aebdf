package rpcenv_test

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/simnet"
)

// tally counts to a number at its peer, and checks the peer's counting.
type tally struct {
	t        *testing.T
	dial     string
	peer     actors.Ref
	upTo     int
	sent     int
	received int
	ended    []error
	endedAt  time.Duration
}

func (c *tally) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case actors.Started:
		if c.dial != "" {
			c.peer = rpcenv.Connect(ctx, c.dial, "tally")
			c.count(ctx)
		}
	case string:
		c.count(ctx)
	case Add:
		if c.received++; m.N != c.received || len(c.ended) > 0 {
			c.t.Errorf("message %d was %d, after %v", c.received, m.N, c.ended)
		}
		if c.peer == (actors.Ref{}) {
			c.peer = ctx.Sender()
			c.count(ctx)
		}
	case rpcenv.Disconnected:
		c.ended, c.endedAt = append(c.ended, m.Err), ctx.Now().Sub(sim.Start)
	}
}

func (c *tally) count(ctx actors.Context) {
	if c.sent++; c.sent <= c.upTo {
		ctx.Send(c.peer, Add{c.sent})
		ctx.After(20*time.Millisecond, "next")
	}
}

type pair struct {
	world          *sim.Sim
	network        *simnet.Network
	envs           map[string]*rpcenv.Env
	dialer, server *tally
}

func newPair(t *testing.T, seed uint64, messages int) pair {
	p := pair{world: sim.New(sim.Config{Seed: seed}), envs: map[string]*rpcenv.Env{}}
	p.network = simnet.New(p.world)
	p.server, p.dialer = &tally{t: t, upTo: messages}, &tally{t: t, upTo: messages, dial: "server:1"}
	for _, name := range []string{"server", "dialer"} {
		p.envs[name] = start(t, rpcenv.Config{Name: name, Bind: ":1", Network: p.network})
	}
	must(p.envs["server"].Spawn("tally", p.server))
	must(p.envs["dialer"].Spawn("tally", p.dialer))
	return p
}

func (p pair) misbehave(seed uint64, loss float64) {
	random := rand.New(rand.NewPCG(seed, 1))
	p.network.Intercept(func(simnet.Transmission) simnet.Fate {
		return simnet.Fate{
			Drop: random.Float64() < loss, Duplicate: random.Float64() < 0.2,
			Delay: time.Duration(random.IntN(4)) * 50 * time.Millisecond,
		}
	})
}

func TestLossRepeatsDelaysAndDroppedConnectionsHealUnseen(t *testing.T) {
	for seed := range uint64(30) {
		p := newPair(t, seed, 200)
		check(p.world.Run(100 * time.Millisecond))
		p.network.Reset("server")
		check(p.world.Run(500 * time.Millisecond))
		p.network.Reset("dialer")
		check(p.world.Run(500 * time.Millisecond))
		p.misbehave(seed, 0.15)
		check(p.world.Run(15 * time.Second))
		if p.server.received != 200 || p.dialer.received != 200 || len(p.server.ended)+len(p.dialer.ended) > 0 {
			t.Fatalf("seed %d: server %+v, dialer %+v", seed, *p.server, *p.dialer)
		}
	}
}

func TestAConnectionThatDropsAsItOpensIsDialledAgain(t *testing.T) {
	for _, after := range []time.Duration{0, 350 * time.Microsecond} { // before and after the server has got the Open
		for _, node := range []string{"dialer", "server"} {
			p := newPair(t, 1, 5)
			check(p.world.Run(after))
			p.network.Reset(node)
			check(p.world.Run(10 * time.Second))
			if p.server.received != 5 || len(p.server.ended)+len(p.dialer.ended) > 0 {
				t.Errorf("%s reset after %v: server %+v, dialer %+v", node, after, *p.server, *p.dialer)
			}
		}
	}
}

func TestUnderAnyLossEverythingArrivesOrTheLinkEndsOnce(t *testing.T) {
	ended := 0
	for seed := range uint64(100) {
		p := newPair(t, seed, 50)
		p.misbehave(seed, float64(seed)/100)
		check(p.world.Run(time.Second))
		p.network.Reset("dialer")
		check(p.world.Run(2 * time.Minute))
		if len(p.dialer.ended) > 1 || len(p.server.ended) > 1 || p.server.received < 50 && len(p.dialer.ended) == 0 {
			t.Fatalf("seed %d: server %+v, dialer %+v", seed, *p.server, *p.dialer)
		}
		ended += len(p.dialer.ended)
	}
	if ended < 10 || ended > 95 {
		t.Fatalf("%d of 100 links ended, so one outcome was hardly tested", ended)
	}
}

func TestADeadPeerIsNoticedWithinTwoSeconds(t *testing.T) {
	for _, victim := range []string{"server", "dialer"} {
		p := newPair(t, 1, 1)
		check(p.world.Run(time.Second))
		p.envs[victim].Kill(actors.ErrStopped)
		check(p.world.Run(2 * time.Second))
		if got := len(p.server.ended) + len(p.dialer.ended); got != 1 {
			t.Errorf("%d notices of the %s's death", got, victim)
		}
	}
}

func TestSilenceOrAnUnacknowledgedMessageEndsTheLink(t *testing.T) {
	for name, drop := range map[string]func(simnet.Transmission) bool{
		"everything": func(simnet.Transmission) bool { return true },
		"messages":   func(x simnet.Transmission) bool { return x.Message != "" },
	} {
		p := newPair(t, 1, 100)
		check(p.world.Run(time.Second))
		p.network.Intercept(func(x simnet.Transmission) simnet.Fate { return simnet.Fate{Drop: drop(x)} })
		check(p.world.Run(time.Minute))
		for _, end := range []*tally{p.server, p.dialer} {
			if len(end.ended) != 1 || end.endedAt < 15*time.Second || end.endedAt > 16100*time.Millisecond {
				t.Errorf("dropping %s: ended %v at %v", name, end.ended, end.endedAt)
			}
		}
		if !errors.Is(errors.Join(p.server.ended[0], p.dialer.ended[0]), rpcenv.ErrSilent) {
			t.Errorf("dropping %s: neither end blamed silence", name)
		}
	}
}

func TestAnIdleLinkOutlivesTheTimeout(t *testing.T) {
	p := newPair(t, 1, 1)
	check(p.world.Run(time.Hour))
	if p.dialer.received != 1 || len(p.server.ended)+len(p.dialer.ended) > 0 {
		t.Fatalf("server %+v, dialer %+v", *p.server, *p.dialer)
	}
}
