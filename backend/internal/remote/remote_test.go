package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/backend/internal/standalone"
)

// fixedCluster always has the same state, and a log of one line for each attempt.
type fixedCluster struct {
	Cluster
	state standalone.MasterState
}

func (c fixedCluster) State(context.Context, string) (standalone.MasterState, error) {
	return c.state, nil
}

func (fixedCluster) CopyLog(_ context.Context, attempt standalone.DriverState, _ int64, _ bool, out io.Writer) (int64, error) {
	n, err := fmt.Fprintln(out, "log", attempt.Attempt)
	return int64(n), err
}

func TestLogsSayWhyAnAttemptWasRepeated(t *testing.T) {
	cluster := fixedCluster{state: standalone.MasterState{
		Applications: []standalone.ApplicationState{{ID: "app", DeployMode: standalone.ClusterMode}},
		Drivers: []standalone.DriverState{
			{Application: "app", Attempt: 1, Worker: "a", Reason: "signal: killed"},
			{Application: "app", Attempt: 2, Worker: "b"},
		},
	}}
	var out strings.Builder
	err := Logs(t.Context(), cluster, "app", false, &out, &out, zerolog.Nop())
	if want := "vonk: attempt 1, on a\nlog 1\nvonk: attempt 1 ended: \"signal: killed\"\nvonk: attempt 2, on b\nlog 2\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

// brokenCluster gives one byte of its log at each call, and fails unless that was the last byte.
type brokenCluster struct {
	fixedCluster
	log string
}

func (c brokenCluster) CopyLog(_ context.Context, _ standalone.DriverState, from int64, _ bool, out io.Writer) (int64, error) {
	if fmt.Fprint(out, c.log[from:from+1]); int(from)+1 < len(c.log) {
		return 1, errors.New("the master is gone")
	}
	return 1, nil
}

func TestTheLogOfAnEndedAttemptGoesOnAfterOneFailure(t *testing.T) {
	ended := fixedCluster{state: standalone.MasterState{
		Applications: []standalone.ApplicationState{{ID: "app", State: standalone.Finished, DeployMode: standalone.ClusterMode}},
		Drivers:      []standalone.DriverState{{Application: "app", Attempt: 1, State: standalone.Succeeded}},
	}}
	for log, wantNote := range map[string]bool{"ab": false, "abc": true} {
		var out, notes strings.Builder
		err := Logs(t.Context(), brokenCluster{ended, log}, "app", false, &out, &notes, zerolog.Nop())
		if err != nil || out.String() != "ab" || strings.Contains(notes.String(), "the master is gone") != wantNote {
			t.Errorf("of %q, got %q with the notes %q: %v", log, out.String(), notes.String(), err)
		}
	}
}
