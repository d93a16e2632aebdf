package simnet_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/simnet"
)

type (
	Ping struct{ N int }
	Pong struct{ N int }
)

func init() {
	rpcenv.Register[Ping]()
	rpcenv.Register[Pong]()
}

// The link hides a lost message, but not a dead server.
func ExampleNetwork_Inject() {
	ctx := context.Background()
	world := sim.New(sim.Config{Seed: 1})
	network := simnet.New(world)

	server := must(rpcenv.New(rpcenv.Config{Name: "server", Bind: "server:1", Network: network}))
	must(server.Spawn("echo", actors.Func(func(ctx actors.Context, msg any) {
		if ping, ok := msg.(Ping); ok {
			ctx.Reply(Pong(ping))
		}
	})))
	node := must(rpcenv.New(rpcenv.Config{Name: "client", Network: network}))
	defer node.Close(ctx)

	faults := must(network.Inject(fault.Plan{
		{On: "Pong", Nth: 2, Do: fault.Drop},
		{On: "Ping", Where: map[string]string{"n": "3"}, Do: fault.Kill, Target: "receiver"},
		{At: time.Hour, Do: fault.Pause, Target: "node/client"},
	}))

	client := must(node.Dial("server:1", "echo"))
	for n := 1; n <= 3; n++ {
		pong, err := rpcenv.Ask[Pong](ctx, client, Ping{n}, time.Minute)
		fmt.Println(world.Elapsed().Truncate(100*time.Millisecond), pong, err)
	}
	fmt.Println(faults.Stop())
	// Output:
	// 0s {1} <nil>
	// 200ms {2} <nil>
	// 300ms {0} echo at server:1: connection refused
	// rule 2: the pause never fired: it was due at 1h0m0s, and the run ended at 352ms
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
