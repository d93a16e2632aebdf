package rpcenv_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv"
)

type (
	Add      struct{ N int }
	GetTotal struct{}
	Total    struct{ N int }
)

func init() {
	rpcenv.Register[Add]()
	rpcenv.Register[GetTotal]()
	rpcenv.Register[Total]()
}

type counter struct{ total int }

func (c *counter) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case Add:
		c.total += m.N
	case GetTotal:
		ctx.Reply(Total{c.total})
	}
}

// Two nodes talk over TLS on loopback. They could as well be two processes.
func Example() {
	ctx := context.Background()
	secret := rpcenv.NewSecret()

	server, err := rpcenv.New(rpcenv.Config{Bind: "127.0.0.1:0", Secret: secret})
	check(err)
	defer server.Close(ctx)
	_, err = server.Spawn("counter", &counter{})
	check(err)

	node, err := rpcenv.New(rpcenv.Config{Secret: secret})
	check(err)
	defer node.Close(ctx)
	client, err := node.Dial(server.Address(), "counter")
	check(err)

	client.Send(Add{40})
	client.Send(Add{2})
	total, err := rpcenv.Ask[Total](ctx, client, GetTotal{}, 10*time.Second)
	check(err)
	fmt.Println(total.N)
	// Output: 42
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
