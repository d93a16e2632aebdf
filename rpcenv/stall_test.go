package rpcenv_test

import (
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vonk/vonk/rpcenv"
)

// stallable swallows what is written once it is stalled.
type stallable struct {
	io.Writer
	stalled *atomic.Bool
}

func (s stallable) Write(p []byte) (int, error) {
	if s.stalled.Load() {
		return len(p), nil
	}
	return s.Writer.Write(p)
}

// startStallingProxy forwards connections to target. The first one can be
// stalled, which leaves it open and mute.
func startStallingProxy(t *testing.T, target string) (address string, stalled *atomic.Bool) {
	listener, first := must(net.Listen("tcp", "127.0.0.1:0")), new(atomic.Bool)
	t.Cleanup(func() { listener.Close() })
	forward := func(to, from net.Conn, stalled *atomic.Bool) {
		_, _ = io.Copy(stallable{to, stalled}, from)
		to.Close()
	}
	go func() {
		for stalled := first; ; stalled = new(atomic.Bool) {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far := must(net.Dial("tcp", target))
			go forward(near, far, stalled)
			go forward(far, near, stalled)
		}
	}()
	return listener.Addr().String(), first
}

func TestAStalledConnectionIsReplacedBeforeTheTimeout(t *testing.T) {
	address, stalled := startStallingProxy(t, startCounter(t).Address())
	client := must(start(t, rpcenv.Config{Timeout: 4 * time.Second}).Dial(address, "counter"))
	client.Send(Add{1})
	must(total(t, client))
	stalled.Store(true)
	client.Send(Add{2})
	if n, err := total(t, client); n != 3 || err != nil {
		t.Fatalf("got %d, %v", n, err)
	}
}
