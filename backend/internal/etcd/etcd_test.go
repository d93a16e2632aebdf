package etcd_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/vonk/vonk/backend/internal/etcd"
	"github.com/vonk/vonk/backend/internal/standalone/statestore"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// startServer runs etcd on loopback for the length of the test, and returns its HOST:PORT.
func startServer(t *testing.T) string {
	path, err := exec.LookPath("etcd")
	if err != nil {
		t.Skip("this test needs etcd on the PATH; on Debian, install etcd-server")
	}
	const anyPort = "http://127.0.0.1:0"
	server := exec.CommandContext(t.Context(), path, "--data-dir", t.TempDir(), "--listen-client-urls", anyPort, "--advertise-client-urls", anyPort,
		"--listen-peer-urls", anyPort, "--initial-advertise-peer-urls", anyPort, "--initial-cluster", "default="+anyPort)
	server.Env = append(os.Environ(), "ETCD_UNSUPPORTED_ARCH="+runtime.GOARCH)
	log := must(server.StderrPipe())
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test kills it
	serving := regexp.MustCompile(`serving (?:insecure )?client.*?(127\.0\.0\.1:\d+)`)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if found := serving.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return found[1]
		}
	}
	t.Fatal("etcd ended before it served")
	return ""
}

// campaign enters an election, and returns a function that waits for the win.
func campaign(t *testing.T, endpoint, prefix string) (await func() *etcd.Leadership) {
	client, err := etcd.Dial(t.Context(), etcd.Config{Endpoints: []string{endpoint}, Prefix: prefix, Lease: time.Minute})
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	won := make(chan *etcd.Leadership, 1)
	go func() {
		lead, _ := client.Campaign(t.Context(), "candidate", func(error) {})
		won <- lead
	}()
	return func() *etcd.Leadership {
		select {
		case lead := <-won:
			return lead
		case <-time.After(time.Minute):
			t.Fatal("gave up waiting for the election")
			return nil
		}
	}
}

func TestOnlyTheLeaderCanWriteToEtcd(t *testing.T) {
	endpoint := startServer(t)
	ctx := t.Context()
	first := campaign(t, endpoint, "/one")()
	awaitSecond := campaign(t, endpoint, "/one")

	// These are more, and larger, than etcd takes in one transaction.
	var entries []statestore.Entry
	for i := range 200 {
		entries = append(entries, statestore.Entry{Key: fmt.Sprintf("key-%03d", i), Value: make([]byte, 48<<10)})
	}
	check(t, first.Write(ctx, 0, append(entries, statestore.Entry{Key: "key-000"})))
	firstRevision, _, err := first.Load(ctx)
	check(t, err)
	if _, other, err := campaign(t, endpoint, "/one-more")().Load(ctx); err != nil || len(other) > 0 {
		t.Errorf("a cluster with another prefix has %d entries: %v", len(other), err)
	}

	// The leader's key goes behind its back, while its lease lives on.
	operator := must(clientv3.NewFromURL(endpoint))
	defer operator.Close()
	oldest := must(operator.Get(ctx, "/one/election/", clientv3.WithFirstCreate()...)).Kvs[0]
	must(operator.Delete(ctx, string(oldest.Key)))
	if err := first.Write(ctx, 0, []statestore.Entry{{Key: "late", Value: []byte("x")}}); !errors.Is(err, statestore.ErrDeposed) {
		t.Errorf("the deposed leader's write gave %v", err)
	}

	second := awaitSecond()
	revision, loaded, err := second.Load(ctx)
	if err != nil || revision <= firstRevision || len(loaded) != 199 || loaded[0].Key != "key-001" {
		t.Errorf("after revision %d, the next leader has %d and %d entries: %v", firstRevision, revision, len(loaded), err)
	}
	// A leader that is not writing finds out too.
	must(operator.Delete(ctx, "/one/election/", clientv3.WithPrefix()))
	waiting, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := second.Wait(waiting); !errors.Is(err, statestore.ErrDeposed) {
		t.Errorf("the idle leader learned %v", err)
	}
}

func metricsOf(t *testing.T, endpoint string) []byte {
	response, err := http.Get("http://" + endpoint + "/metrics")
	check(t, err)
	defer response.Body.Close()
	return must(io.ReadAll(response.Body))
}

func TestALeaderThatStoodByThroughACompactionStillWatchesItsKey(t *testing.T) {
	endpoint, ctx := startServer(t), t.Context()
	operator := must(clientv3.NewFromURL(endpoint))
	defer operator.Close()
	first, awaitSecond := campaign(t, endpoint, "/one")(), campaign(t, endpoint, "/one")
	// The first watches its key, and the second does too, waiting for its turn.
	for !regexp.MustCompile(`(?s)mvcc_slow_watcher_total 0\n.*mvcc_watcher_total 2\n`).Match(metricsOf(t, endpoint)) {
		runtime.Gosched()
	}
	must(operator.Put(ctx, "other", "x"))
	must(operator.Compact(ctx, must(operator.Put(ctx, "other", "y")).Header.Revision))
	first.Resign()
	second := awaitSecond()

	must(operator.Delete(ctx, "/one/election/", clientv3.WithPrefix()))
	waiting, cancel := context.WithTimeout(ctx, 30*time.Second) // less than its lease
	defer cancel()
	if err := second.Wait(waiting); !errors.Is(err, statestore.ErrDeposed) {
		t.Errorf("the idle leader learned %v", err)
	}
}
