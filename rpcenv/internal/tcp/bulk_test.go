package tcp

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/vonk/vonk/rpcenv/internal/wire"
)

type emptyStream struct{}

func (emptyStream) Next() ([]byte, error) { return nil, io.EOF }
func (emptyStream) Close() error          { return nil }

func newPort(t *testing.T) *port {
	p, err := attach(wire.Node{
		Bind: ":0", Secret: "a secret for tests only", Timeout: time.Minute,
		Serve: func(string, []byte) (wire.Stream, error) { return emptyStream{}, nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p.(*port)
}

func TestANodeKeepsOnlySomeConnectionsAndReusesThose(t *testing.T) {
	p := newPort(t)
	p.maxBulk = 3
	var peers []*port
	for range 8 {
		peers = append(peers, newPort(t))
	}
	used := map[*bulkConn]bool{}
	for range 2 {
		for _, peer := range peers {
			stream, err := p.Open(t.Context(), peer.address, "", nil)
			if err != nil {
				t.Fatal(err)
			}
			c := p.bulk[peer.address]
			used[c] = true
			if _, err := stream.Next(); !errors.Is(err, io.EOF) {
				t.Fatal(err)
			}
			if _ = stream.Close(); len(p.bulk) > p.maxBulk {
				t.Fatalf("%d connections stay open", len(p.bulk))
			}
		}
	}
	if want := 2*len(peers) - p.maxBulk; len(used) != want {
		t.Fatalf("made %d connections, want %d", len(used), want)
	}
}

func TestCancellingEndsAnOpenThatIsStillConnecting(t *testing.T) {
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer mute.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		if socket, err := mute.Accept(); err == nil {
			context.AfterFunc(t.Context(), func() { _ = socket.Close() })
		}
	}()
	if _, err := newPort(t).Open(ctx, mute.Addr().String(), "", nil); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestOnlyOtherMachinesAreDistant(t *testing.T) {
	p := &port{address: "here.example:1"}
	for address, want := range map[string]bool{
		"here.example:2": false, "localhost:2": false, "127.0.0.2:2": false, "[::1]:2": false, "there.example:1": true, "192.0.2.1:1": true,
	} {
		if got := p.IsDistant(address); got != want {
			t.Errorf("%s: got %v", address, got)
		}
	}
}
