package simnet_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/simnet"
)

const pings = 10

// Served is the server's event, before each answer.
type Served struct{ N int }

// rig has a client send a ping each second. Each costs the server 100 ms of work.
type rig struct {
	world          *sim.Sim
	network        *simnet.Network
	server, client *rpcenv.Env
	// took is the round trip of each ping that was answered.
	took  []time.Duration
	ended error
	trace []string
	// frames counts what the server's links were handed, and drops their lost connections.
	frames, drops int
}

func newRig(t *testing.T, seed uint64) *rig {
	r := &rig{}
	r.world = sim.New(sim.Config{Seed: seed, Trace: r.record})
	r.network = simnet.New(r.world)
	r.server = must(rpcenv.New(rpcenv.Config{Name: "server", Bind: ":1", Network: r.network}))
	r.client = must(rpcenv.New(rpcenv.Config{Name: "client", Network: r.network}))
	t.Cleanup(func() {
		if err := errors.Join(r.client.Close(context.Background()), r.server.Close(context.Background())); err != nil {
			t.Error(err)
		}
	})
	var client, server actors.Ref
	must(r.server.Spawn("echo", actors.Func(func(ctx actors.Context, msg any) {
		switch m := msg.(type) {
		case Ping:
			client = ctx.Sender()
			ctx.Go(func(work context.Context) any {
				actors.Spend(work, 100*time.Millisecond)
				return Served(m)
			})
		case Served:
			ctx.Publish(m)
			ctx.Send(client, Pong(m))
		}
	})))
	must(r.client.Spawn("pinger", actors.Func(func(ctx actors.Context, msg any) {
		switch m := msg.(type) {
		case actors.Started:
			server = rpcenv.Connect(ctx, "server:1", "echo")
			for n := 1; n <= pings; n++ {
				ctx.After(time.Duration(n)*time.Second, n)
			}
		case int:
			ctx.Send(server, Ping{m})
		case Pong:
			r.took = append(r.took, r.world.Elapsed()-time.Duration(m.N)*time.Second)
		case rpcenv.Disconnected:
			r.ended = m.Err
		}
	})))
	return r
}

func (r *rig) record(d sim.Delivery) {
	kind := fmt.Sprintf("%T", d.Message)
	r.trace = append(r.trace, fmt.Sprint(d.Elapsed, d.Node, d.From, d.To, kind))
	if d.Node == "server" && kind == "link.received" {
		r.frames++
	} else if d.Node == "server" && kind == "link.dropped" {
		r.drops++
	}
}

func (r *rig) inject(rules string) (*simnet.Injection, error) {
	return r.network.Inject(must(fault.Parse([]byte("["+rules+"]"))), Served{})
}

func (r *rig) run(t *testing.T, rules string) *simnet.Injection {
	faults := must(r.inject(rules))
	if err := r.world.Run(time.Minute); err != nil {
		t.Fatal(err)
	}
	return faults
}

// late lists the pings whose answer took over 150 ms.
func (r *rig) late() (ns []int) {
	for i, took := range r.took {
		if took > 150*time.Millisecond {
			ns = append(ns, i+1)
		}
	}
	return ns
}

func TestEachFaultHasItsEffectAndNoOther(t *testing.T) {
	for _, c := range []struct {
		rules    string
		answered int
		late     []int
		ended    error
		events   int
	}{
		{"", pings, nil, nil, 0},
		{"{at: 3500ms, do: kill, target: node/server}", 3, nil, rpcenv.ErrRefused, 1},
		{"{on: Served, nth: 4, do: kill, target: sender}", 3, nil, rpcenv.ErrRefused, 1},
		{"{on: Pong, nth: 4, do: kill, target: sender}", 4, nil, rpcenv.ErrRefused, 1},
		{"{on: Ping, nth: 4, do: pause, target: receiver, for: 1500ms}", pings, []int{4, 5}, nil, 2},
		{"{at: 3050ms, do: pause, target: node/server}", 2, nil, rpcenv.ErrSilent, 1},
		{"{at: 2500ms, do: partition, target: node/client, for: 600ms}", pings, []int{3}, nil, 2},
		{"{at: 2500ms, do: partition, target: node/server}", 2, nil, rpcenv.ErrSilent, 1},
		{"{at: 2500ms, do: partition, target: node/client}, {at: 2500ms, do: kill, target: node/server}", 2, nil, rpcenv.ErrSilent, 2},
		{"{at: 2500ms, do: slow, factor: 2, target: node/server, for: 2s}", pings, []int{3, 4}, nil, 2},
		{"{on: Ping, nth: 2, do: drop}", pings, []int{2}, nil, 1},
		{"{on: Ping, nth: 2, do: drop}, {on: Ping, nth: 3, do: delay, by: 100ms}", pings, []int{2, 3}, nil, 2},
		{"{on: Pong, where: {N: 7}, do: delay, for: 100ms}", pings, []int{7}, nil, 1},
		{"{on: Ping, nth: 2, do: delay, by: 100ms, for: 2500ms, target: sender}", pings, []int{2, 3, 4}, nil, 2},
		{"{on: Served, nth: 5, do: drop, for: 100ms}", pings, []int{5}, nil, 2},
		{"{at: 8500ms, do: delay, by: 40ms, target: node/server}", pings, []int{9, 10}, nil, 1},
	} {
		t.Run(c.rules, func(t *testing.T) {
			r := newRig(t, 1)
			faults := r.run(t, c.rules)
			if len(r.took) != c.answered || !slices.Equal(r.late(), c.late) || !errors.Is(r.ended, c.ended) || len(faults.Events()) != c.events {
				t.Errorf("answers took %v; the link ended with %v; events: %v", r.took, r.ended, faults.Events())
			}
		})
	}
}

func TestDuplicatesAndResetsReachTheLinkAndNoFurther(t *testing.T) {
	calm, doubled, reset := newRig(t, 1), newRig(t, 1), newRig(t, 1)
	calm.run(t, "")
	doubled.run(t, "{on: Ping, do: duplicate}")
	reset.run(t, "{on: Pong, do: disconnect, target: node/server}")
	if doubled.frames != calm.frames+pings || reset.drops != pings {
		t.Errorf("%d frames against %d; %d resets", doubled.frames, calm.frames, reset.drops)
	}
	for _, r := range []*rig{doubled, reset} {
		if len(r.took) != pings || r.ended != nil {
			t.Errorf("%d answers, then %v", len(r.took), r.ended)
		}
	}
}

func TestProbabilityIsDrawnAgainForEachResendAndFollowsTheSeed(t *testing.T) {
	const rules = "{on: Ping, do: drop, probability: 0.7}"
	dropped := 0
	for seed := range uint64(20) {
		r, again, other := newRig(t, seed), newRig(t, seed), newRig(t, seed+1)
		dropped += len(r.run(t, rules).Events())
		again.run(t, rules)
		other.run(t, rules)
		if !slices.Equal(r.trace, again.trace) || slices.Equal(r.late(), other.late()) && slices.Equal(r.took, other.took) {
			t.Fatalf("seed %d does not decide the run", seed)
		}
	}
	if dropped <= 20*pings {
		t.Fatalf("only %d drops, which is no more than the first transmissions", dropped)
	}
}

func TestARunIsTheFaultFreeOneUntilARuleFires(t *testing.T) {
	calm, armed := newRig(t, 3), newRig(t, 3)
	calm.run(t, "")
	armed.run(t, "{on: Ping, probability: 1e-9, do: kill, target: sender}")
	if !slices.Equal(calm.trace, armed.trace) {
		t.Fatal("an idle rule changed the run")
	}
}

type nothing struct{}

func (nothing) Next() ([]byte, error) { return nil, io.EOF }
func (nothing) Close() error          { return nil }

func TestAStreamWaitsOutAShortOutageAndFailsInALongOne(t *testing.T) {
	for rules, want := range map[string]string{
		"{do: pause, target: node/server, for: 5s}":      "5s <nil>",
		"{do: partition, target: node/client, for: 5s}":  "5s <nil>",
		"{do: pause, target: node/server}":               "16s no answer for 15s",
		"{do: partition, target: node/server, for: 30s}": "16s no answer for 15s",
	} {
		r, got := newRig(t, 1), ""
		r.server.Serve("nothing", func([]byte) (rpcenv.Stream, error) { return nothing{}, nil })
		must(r.client.Spawn("reader", actors.Func(func(ctx actors.Context, msg any) {
			switch m := msg.(type) {
			case actors.Started:
				ctx.After(time.Second, true)
			case bool:
				ctx.Go(func(work context.Context) any {
					_, err := r.client.Open(work, "server:1", "nothing", nil)
					return fmt.Sprint(err)
				})
			case string:
				got = fmt.Sprint(r.world.Elapsed().Round(time.Second), " ", m)
			}
		})))
		if r.run(t, rules); got != want {
			t.Errorf("%s: %s", rules, got)
		}
	}
}

func TestRulesThatDidNothingAreReported(t *testing.T) {
	err := newRig(t, 1).run(t, `{at: 2500ms, do: kill, target: node/server},
		{at: 3s, do: pause, target: node/server},
		{on: Pong, nth: 5, do: drop},
		{on: Ping, where: {n: 99}, do: drop}`).Stop()
	want := `line 2: the pause did not land: node/server was not running
line 3: the drop never fired: only 2 of Pong matched, and nth is 5
line 4: the drop never fired: no Ping matched`
	if !errors.As(err, &fault.FaultMissed{}) || err.Error() != want {
		t.Fatalf("got %v", err)
	}
}

func TestARuleThatCannotWorkHereIsRefused(t *testing.T) {
	for rules, want := range map[string]string{
		"{do: drop,\non: Pnig}":                          `line 2: unknown event or message "Pnig"; the events are Served; the messages are Ping, Pong`,
		"{on: Ping, do: drop,\nstage: 1}":                `line 2: Ping has no field "stage"; choose from n, sender, receiver`,
		"{do: kill, target: node/sever}":                 `line 1: the network has no node named "sever"; choose from node/client, node/server`,
		"{on: Ping, do: drop, where: {sender: clint}}":   `line 1: the network has no node named "clint"`,
		"{do: kill, target: master}":                     `line 1: the network has no node named "master"`,
		"{do: disk-full, target: node/server}":           "line 1: disk-full needs a cluster",
		"{do: kill, target: node/server, for: 1s}":       "line 1: the network cannot start a node again",
		"{on: Served, do: kill, target: receiver}":       "line 1: Served is not a message",
		"{on: Ping, do: drop, nth: 1, probability: 0.5}": "line 1: nth picks one message",
	} {
		if _, err := newRig(t, 1).inject(rules); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v", rules, err)
		}
	}
}
