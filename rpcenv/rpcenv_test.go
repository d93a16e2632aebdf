package rpcenv_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/simnet"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testSecret = "a secret for tests only"
	patience   = time.Minute
)

type Echo struct{ Data []byte }

func init() { rpcenv.Register[Echo]() }

func echo(ctx actors.Context, msg any) {
	if _, ok := msg.(Echo); ok {
		ctx.Reply(msg)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func start(t *testing.T, config rpcenv.Config) *rpcenv.Env {
	t.Helper()
	if config.Secret == "" {
		config.Secret = testSecret
	}
	env := must(rpcenv.New(config))
	t.Cleanup(func() {
		if err := env.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return env
}

// everywhere runs a test within one node, over TCP and on the simulated network.
func everywhere(t *testing.T, test func(t *testing.T, server, client *rpcenv.Env)) {
	t.Run("local", func(t *testing.T) {
		env := start(t, rpcenv.Config{})
		test(t, env, env)
	})
	betweenNodes(t, test)
}

func betweenNodes(t *testing.T, test func(t *testing.T, server, client *rpcenv.Env)) {
	for name, network := range map[string]rpcenv.Network{"tcp": nil, "sim": simnet.New(sim.New(sim.Config{}))} {
		t.Run(name, func(t *testing.T) {
			test(t, start(t, rpcenv.Config{Name: "server", Bind: ":0", Network: network, MaxMessageSize: 4 << 20}),
				start(t, rpcenv.Config{Name: "client", Network: network}))
		})
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func TestAskSeesEarlierSends(t *testing.T) {
	everywhere(t, func(t *testing.T, server, node *rpcenv.Env) {
		must(server.Spawn("counter", &counter{}))
		client := must(node.Dial(server.Address(), "counter"))
		for range 3000 {
			client.Send(Add{1})
		}
		if total, err := rpcenv.Ask[Total](t.Context(), client, GetTotal{}, patience); err != nil || total.N != 3000 {
			t.Fatalf("got %v, %v", total, err)
		}
	})
}

func TestAskExplainsItsFailures(t *testing.T) {
	everywhere(t, func(t *testing.T, server, node *rpcenv.Env) {
		ref := must(server.Spawn("counter", &counter{}))
		client := must(node.Dial(server.Address(), "counter"))

		_, err := rpcenv.Ask[Echo](t.Context(), client, GetTotal{}, patience)
		wantError(t, err, "with rpcenv_test.Total, not rpcenv_test.Echo")

		if _, err = rpcenv.Ask[Total](t.Context(), client, Add{}, 10*time.Millisecond); !errors.Is(err, rpcenv.ErrSilent) {
			t.Fatalf("with no reply: %v", err)
		}

		_, err = rpcenv.Ask[Total](t.Context(), must(node.Dial(server.Address(), "nobody")), GetTotal{}, patience)
		wantError(t, err, `no endpoint named "nobody"`)

		check(server.System().Stop(t.Context(), ref))
		if _, err = rpcenv.Ask[Total](t.Context(), client, GetTotal{}, patience); !errors.Is(err, rpcenv.ErrClosed) {
			t.Fatalf("after the endpoint stopped: %v", err)
		}
	})
}

func TestDisconnectedFollowsTheLastMessageOfAnEndpointThatStops(t *testing.T) {
	everywhere(t, func(t *testing.T, server, node *rpcenv.Env) {
		inbox := must(server.System().NewInbox())
		must(node.Spawn("brief", actors.Func(func(ctx actors.Context, msg any) {
			if msg == (actors.Started{}) {
				ctx.Send(rpcenv.Connect(ctx, server.Address(), inbox.Ref().Name), Add{7})
				ctx.Stop()
			}
		})))
		if got := must(inbox.Next(t.Context())); got != (Add{7}) {
			t.Fatalf("first came %v", got)
		}
		if got, _ := must(inbox.Next(t.Context())).(rpcenv.Disconnected); got.Peer.Name != "brief" || !errors.Is(got.Err, rpcenv.ErrClosed) {
			t.Fatalf("then came %v", got)
		}
	})
}

func TestAMessageThatCannotTravelEndsItsLinkWithTheReason(t *testing.T) {
	type unregistered struct{}
	betweenNodes(t, func(t *testing.T, server, node *rpcenv.Env) {
		must(server.Spawn("echo", actors.Func(echo)))
		ask := func(msg any) (Echo, error) {
			return rpcenv.Ask[Echo](t.Context(), must(node.Dial(server.Address(), "echo")), msg, patience)
		}
		_, err := ask(unregistered{})
		wantError(t, err, "has not called rpcenv.Register[rpcenv_test.unregistered]")
		_, err = ask(Echo{make([]byte, 5<<20)})
		wantError(t, err, "over the receiver's limit")

		large := bytes.Repeat([]byte("0123456789"), 300_000)
		if got, err := ask(Echo{large}); err != nil || !bytes.Equal(got.Data, large) {
			t.Fatalf("a large message came back as %d bytes, %v", len(got.Data), err)
		}
	})
}

type chunks struct {
	left [][]byte
	last error
}

func (c *chunks) Close() error { return nil }

func (c *chunks) Next() ([]byte, error) {
	if len(c.left) == 0 {
		return nil, c.last
	}
	chunk := c.left[0]
	c.left = c.left[1:]
	return chunk, nil
}

func TestStreamsCarryBytesAndThenTheServicesError(t *testing.T) {
	everywhere(t, func(t *testing.T, server, node *rpcenv.Env) {
		large, cause := bytes.Repeat([]byte("abc"), 1<<20), strings.Repeat("disk on fire\n", 10_000)
		server.Serve("data", func(request []byte) (rpcenv.Stream, error) {
			return &chunks{[][]byte{request, large}, errors.New(cause)}, nil
		})
		stream := must(node.Open(t.Context(), server.Address(), "data", []byte("head")))
		defer stream.Close()
		got, err := io.ReadAll(rpcenv.NewReader(stream))
		var reported *rpcenv.ServiceError
		if string(got) != "head"+string(large) || !errors.As(err, &reported) || reported.Message != cause {
			t.Fatalf("got %d bytes, %v", len(got), err)
		}
	})
}

func TestRegisterRefusesWhatMsgpackWouldDamage(t *testing.T) {
	type inner struct{ hidden int }
	type nested struct{ Items []inner }
	type loose struct{ Value any }
	type stamped struct {
		time.Time
		Note string
	}
	_ = inner{}.hidden
	for want, register := range map[string]func(){
		"Items[].hidden is unexported": rpcenv.Register[nested],
		"Value is of type interface":   rpcenv.Register[loose],
		"Time is embedded":             rpcenv.Register[stamped],
	} {
		func() {
			defer func() { wantError(t, errors.New(fmt.Sprint(recover())), want) }()
			register()
		}()
	}
}
