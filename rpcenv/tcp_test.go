package rpcenv_test

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/internal/secret"
)

func startCounter(t *testing.T) *rpcenv.Env {
	server := start(t, rpcenv.Config{Bind: ":0"})
	must(server.Spawn("counter", &counter{}))
	return server
}

func total(t *testing.T, client *rpcenv.Client) (int, error) {
	reply, err := rpcenv.Ask[Total](t.Context(), client, GetTotal{}, patience)
	return reply.N, err
}

func TestAWrongSecretIsNamed(t *testing.T) {
	stranger := start(t, rpcenv.Config{Secret: rpcenv.NewSecret()})
	if _, err := total(t, must(stranger.Dial(startCounter(t).Address(), "counter"))); !errors.Is(err, rpcenv.ErrWrongSecret) {
		t.Fatalf("got %v", err)
	}
}

func TestTheServerChecksTheClientsKey(t *testing.T) {
	config := must(secret.TLS(rpcenv.NewSecret()))
	config.VerifyConnection = nil
	socket := must(tls.Dial("tcp", startCounter(t).Address(), config))
	defer socket.Close()
	_, err := socket.Read(make([]byte, 1))
	wantError(t, err, "bad certificate")
}

func TestAClosedPortIsNamed(t *testing.T) {
	gone := startCounter(t)
	check(gone.Close(t.Context()))
	if _, err := total(t, must(start(t, rpcenv.Config{}).Dial(gone.Address(), "counter"))); !errors.Is(err, rpcenv.ErrRefused) {
		t.Fatalf("got %v", err)
	}
}

func TestAPortInUseIsNamed(t *testing.T) {
	_, err := rpcenv.New(rpcenv.Config{Bind: startCounter(t).Address(), Secret: testSecret})
	wantError(t, err, "address already in use")
}

func TestTheAdvertisedAddressCanDifferFromTheBoundOne(t *testing.T) {
	if got := start(t, rpcenv.Config{Bind: ":0", Advertise: "gateway.example:7"}).Address(); got != "gateway.example:7" {
		t.Errorf("with host and port: %s", got)
	}
	if host, port, _ := net.SplitHostPort(start(t, rpcenv.Config{Bind: ":0", Advertise: "::1"}).Address()); host != "::1" || port == "0" {
		t.Errorf("with a host alone: %s, %s", host, port)
	}
}

func TestGarbageClosesOnlyItsOwnConnection(t *testing.T) {
	server := startCounter(t)
	client := must(start(t, rpcenv.Config{}).Dial(server.Address(), "counter"))
	client.Send(Add{1})
	oversized := append([]byte("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), bytes.Repeat([]byte{0xff}, 64)...)
	for _, socket := range []net.Conn{
		must(net.Dial("tcp", server.Address())),
		must(tls.Dial("tcp", server.Address(), must(secret.TLS(testSecret)))),
	} {
		must(socket.Write(oversized))
		_, _ = io.Copy(io.Discard, socket) // returns when the server hangs up
		socket.Close()
	}
	if n, err := total(t, client); n != 1 || err != nil {
		t.Fatalf("got %d, %v", n, err)
	}
}

// startProxy forwards connections to target. Calling cut drops those made so far.
func startProxy(t *testing.T, target string) (address string, cut func()) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var mu sync.Mutex
	var sockets []net.Conn
	cut = func() {
		mu.Lock()
		defer mu.Unlock()
		for _, socket := range sockets {
			socket.Close()
		}
	}
	t.Cleanup(func() { listener.Close(); cut() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far := must(net.Dial("tcp", target))
			mu.Lock()
			sockets = append(sockets, near, far)
			mu.Unlock()
			go func() { _, _ = io.Copy(near, far) }()
			go func() { _, _ = io.Copy(far, near) }()
		}
	}()
	return listener.Addr().String(), cut
}

func TestADroppedTCPConnectionLosesAndRepeatsNothing(t *testing.T) {
	address, cut := startProxy(t, startCounter(t).Address())
	client := must(start(t, rpcenv.Config{}).Dial(address, "counter"))
	for round := range 4 {
		if n, err := total(t, client); n != round*500 || err != nil {
			t.Fatalf("round %d: got %d, %v", round, n, err)
		}
		for range 500 {
			client.Send(Add{1})
		}
		cut()
	}
}

func TestTheSecretFile(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv(rpcenv.SecretVariable, "")
	path := filepath.Join(must(os.UserConfigDir()), "vonk", "secret")

	made := must(rpcenv.LoadSecret())
	if again, mode := must(rpcenv.LoadSecret()), must(os.Stat(path)).Mode(); again != made || mode != 0o600 {
		t.Fatalf("made %q, then read %q with mode %v", made, again, mode)
	}
	check(os.WriteFile(path, []byte("\ufeff"+made+"\r\n"), 0o600))
	if got := must(rpcenv.LoadSecret()); got != made {
		t.Errorf("saved by a Windows editor, it reads as %q", got)
	}
	check(os.Chmod(path, 0o644))
	_, err := rpcenv.LoadSecret()
	wantError(t, err, "chmod 600")

	t.Setenv(rpcenv.SecretVariable, "hunter2")
	_, err = rpcenv.LoadSecret()
	wantError(t, err, "VONK_SECRET is too short")
}
