package daemon_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/vonk/vonk/backend/daemon"
	"github.com/vonk/vonk/rpcenv"
)

// The command's tests cover the rest. This is what only a program can do: leave the
// configs all but empty, and go on after they have returned.
func TestAMasterAndAWorkerRunInAProgramAndLeaveNothing(t *testing.T) {
	defer goleak.VerifyNone(t)
	t.Setenv(rpcenv.SecretVariable, rpcenv.NewSecret())
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	urls, drain, ended := make(chan string, 1), make(chan struct{}), make(chan error, 2)
	go func() { ended <- daemon.RunMaster(ctx, daemon.MasterConfig{Ready: func(url string) { urls <- url }}) }()
	var url string
	select {
	case url = <-urls:
	case err := <-ended:
		t.Fatal(err)
	}
	go func() {
		ended <- daemon.RunWorker(ctx, daemon.WorkerConfig{MasterURL: url, Cores: 3, Memory: 1 << 30, WorkDir: t.TempDir(), Drain: drain})
	}()

	var state daemon.MasterState
	for ; len(state.Workers) == 0; time.Sleep(10 * time.Millisecond) {
		var err error
		if state, err = daemon.Status(ctx, url); err != nil || len(ended) > 0 {
			t.Fatal(err, len(ended))
		}
	}
	if state.Workers[0].Cores != 3 || !strings.HasPrefix(state.Master, "127.0.0.1:") {
		t.Errorf("the master says %+v", state)
	}
	if err := daemon.Kill(ctx, url, "app-0"); err == nil || !strings.Contains(err.Error(), "app-0") {
		t.Errorf("killing what is not there gave %v", err)
	}

	close(drain)
	if err := <-ended; err != nil {
		t.Errorf("the drained worker returned %v", err)
	}
	if stop(); <-ended != nil {
		t.Error("the stopped master returned an error")
	}
}
