package driverlogs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/monitor/logs"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// masterAndWorker returns two nodes. The worker has the log of attempt 1 of "app", and runs no driver.
func masterAndWorker(t *testing.T, log string) (master, worker *rpcenv.Env) {
	secret := rpcenv.NewSecret()
	node := func() *rpcenv.Env {
		env, err := rpcenv.New(rpcenv.Config{Bind: "127.0.0.1:0", Secret: secret})
		check(t, err)
		t.Cleanup(func() { env.Kill(nil) })
		return env
	}
	master, worker, dir := node(), node(), logs.Dir(t.TempDir())
	path := dir.DriverPath("app", 1, ".log")
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(log), 0o600))
	Serve(worker, dir, func(standalone.DriverKey) bool { return false })
	return master, worker
}

func TestALogThatANeighbourServesGrowsWhileItsAttemptRuns(t *testing.T) {
	for state, want := range map[string]bool{standalone.Running: true, standalone.Failed: false} {
		master, neighbour := masterAndWorker(t, "so far\n")
		// The attempt's own worker is not registered, so its address is never dialled.
		attempt := standalone.DriverState{Application: "app", Attempt: 1, State: state, WorkerAddress: "127.0.0.1:0"}
		_, err := master.Spawn(standalone.MasterName, actors.Func(func(ctx actors.Context, msg any) {
			if _, asks := msg.(standalone.RequestMasterState); asks {
				ctx.Reply(standalone.MasterState{Drivers: []standalone.DriverState{attempt}, Workers: []standalone.WorkerState{{Address: neighbour.Address()}}})
			}
		}))
		check(t, err)
		page, err := (&relay{env: master}).read(t.Context(), request{DriverKey: KeyOf(attempt)})
		if err != nil || string(page.Text) != "so far\n" || page.Growing != want {
			t.Errorf("the log of a %s attempt is %q, and Growing is %v: %v", state, page.Text, page.Growing, err)
		}
	}
}

func TestTheEndOfALogOutlastsItsWorker(t *testing.T) {
	var text strings.Builder
	for i := 0; text.Len() < 3*maxBehind; i++ {
		fmt.Fprintln(&text, "line", i)
	}
	master, worker := masterAndWorker(t, text.String())

	var lost atomic.Bool
	attempt := standalone.DriverState{Application: "app", Attempt: 1, State: standalone.Failed, Worker: "w0", WorkerAddress: worker.Address()}
	_, err := master.Spawn(standalone.MasterName, actors.Func(func(ctx actors.Context, msg any) {
		switch state := (standalone.MasterState{Drivers: []standalone.DriverState{attempt}}); msg.(type) {
		case standalone.RequestDriverStates:
			ctx.Reply(standalone.DriverStates(state.Drivers))
		case standalone.RequestMasterState:
			if !lost.Load() {
				state.Workers = []standalone.WorkerState{{Address: worker.Address()}}
			}
			ctx.Reply(state)
		}
	}))
	check(t, err)
	StartRelay(t.Context(), master)

	start := logs.Place{Forward: true}
	if page, err := Fetch(t.Context(), master, "", KeyOf(attempt), start); err != nil || page.Start != 0 || page.Stale != "" || page.Size != int64(text.Len()) {
		t.Fatalf("with the worker, the log has %d bytes from %d, and is stale by %q: %v", page.Size, page.Start, page.Stale, err)
	}
	lost.Store(true)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		page, err := Fetch(t.Context(), master, "", KeyOf(attempt), logs.Place{})
		if err == nil && page.End() == int64(text.Len()) {
			if string(page.Text) != text.String()[page.Start:] || page.First == 0 || !strings.Contains(page.Stale, "w0") {
				t.Errorf("the copy starts at %d, ends with %.40q, and is stale by %q", page.First, page.Text, page.Stale)
			}
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the copy ends at %d of %d: %v", page.End(), text.Len(), err)
		}
	}
}
