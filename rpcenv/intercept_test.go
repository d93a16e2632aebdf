package rpcenv_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault/inject"
	"github.com/vonk/vonk/rpcenv"
)

// Bulky is sent in several pieces.
type Bulky struct {
	N       int
	Ballast []byte
}

func init() { rpcenv.Register[Bulky]() }

func realPair(t *testing.T, timeout time.Duration) (server, node *rpcenv.Env) {
	secret := rpcenv.NewSecret()
	return start(t, rpcenv.Config{Bind: ":0", Secret: secret}), start(t, rpcenv.Config{Bind: ":0", Secret: secret, Timeout: timeout})
}

func TestARealLinkHealsWhatEitherEndDoesToItsFrames(t *testing.T) {
	server, node := realPair(t, 0)
	must(server.Spawn("echo", actors.Func(func(ctx actors.Context, msg any) {
		if m, ok := msg.(Bulky); ok {
			ctx.Reply(m)
		}
	})))
	var mu sync.Mutex
	var first, resent []int
	node.Intercept(func(x inject.Transmission) inject.Fate {
		m, ok := x.Value.(Bulky)
		if !ok {
			return inject.Fate{}
		}
		if x.To == node.Address() {
			m.N = -m.N
		}
		mu.Lock()
		defer mu.Unlock()
		if x.Resend {
			resent = append(resent, m.N)
			return inject.Fate{}
		}
		first = append(first, m.N)
		return map[int]inject.Fate{1: {Drop: true}, 2: {Delay: time.Hour}, 3: {Duplicate: true}, 4: {Then: node.Reset}}[max(m.N, -m.N)]
	})
	client := must(node.Dial(server.Address(), "echo"))
	for n := 1; n <= 5; n++ {
		if reply, err := rpcenv.Ask[Bulky](t.Context(), client, Bulky{n, make([]byte, 300<<10)}, time.Minute); err != nil || reply.N != n {
			t.Fatalf("question %d got answer %d: %v", n, reply.N, err)
		}
	}
	mu.Lock()
	defer mu.Unlock()
	missing := slices.ContainsFunc([]int{1, -1, 2, -2}, func(n int) bool { return !slices.Contains(resent, n) })
	if !slices.Equal(first, []int{1, -1, 2, -2, 3, -3, 4, -4, 5, -5}) || missing {
		t.Fatalf("first transmissions: %v; resends: %v", first, resent)
	}
}

func TestAnIsolatedNodeNeitherServesNorOpensStreamsButTheSpared(t *testing.T) {
	server, node := realPair(t, time.Second)
	double := rpcenv.Answer(func(n int) (int, error) { return 2 * n, nil })
	server.Serve("plain", double)
	server.Serve("spared", double)
	call := func(service string) error {
		n, err := rpcenv.Call[int](context.Background(), node, server.Address(), service, 21)
		if err == nil && n != 42 {
			return io.ErrUnexpectedEOF
		}
		return err
	}
	for _, isolated := range []*rpcenv.Env{server, node} {
		heal := isolated.Isolate("spared")
		plain, spared := call("plain"), call("spared")
		heal()
		if healed := call("plain"); !errors.Is(plain, rpcenv.ErrSilent) || spared != nil || healed != nil {
			t.Errorf("isolated: %v; spared: %v; healed: %v", plain, spared, healed)
		}
	}
}
