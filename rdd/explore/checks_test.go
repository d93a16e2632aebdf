package explore

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/probe"
	"github.com/vonk/vonk/rdd/internal/settings"
	"github.com/vonk/vonk/rdd/internal/store"
)

func differ[R any](want, got R) string { return canonical(want).difference(canonical(got)) }

func TestResultsAreComparedAsMultisetsWithATolerance(t *testing.T) {
	type report struct {
		rows  []string
		total *float64
	}
	for _, c := range [][2]string{
		{differ([]int{1, 2, 2}, []int{2, 1, 2}), ""},
		{differ([]int{}, nil), ""},
		{differ([]int{1, 2, 2}, []int{1, 1, 2}), "got 1, want 2"},
		{differ([]int{1, 2, 3}, []int{1, 3}), "got 2 records, want 3; one that is missing is 2"},
		{differ([]int{1, 2}, []int{2, 1, 2}), "got 3 records, want 2; one too many is 2"},
		{differ([][]int{{1, 2}}, [][]int{{2, 1}}), "got [2 1], want [1 2]"},
		{differ([]byte("ab"), []byte("ba")), "got 98, want 97"},
		{differ(int64(1<<60), 1<<60+1), "got 1152921504606846977, want 1152921504606846976"},
		{differ([][2]float64{{1, 7}, {1 + 1e-12, 5}}, [][2]float64{{1 + 1e-12, 7}, {1, 5}}), ""},
		{differ(1.0, 1.00000001), "got 1.00000001, want 1"},
		{differ(math.NaN(), math.NaN()), ""},
		{differ(math.Inf(1), 5), "got 5, want +Inf"},
		{differ(map[string]float64{"a": 1, "b": 2}, map[string]float64{"b": 3, "a": 1}), `got {"b" 3}, want {"b" 2}`},
		{differ(report{[]string{"a", "b"}, new(1.0)}, report{[]string{"b", "a"}, new(2.0)}), "got 2, want 1"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestTheMonitorSeesACoreOrAResultGivenTwice(t *testing.T) {
	var failed []string
	m := newMonitor(func(check, _ string) { failed = append(failed, check) })
	start := func(id task.ID) {
		var e backend.TaskStart
		e.Task = id
		m.onEvent(actors.Event{Value: e})
	}
	m.onEvent(actors.Event{Value: backend.ExecutorAdded{Cores: 1}})
	start(0)
	for _, msg := range []any{executor.StatusUpdate{}, executor.StatusUpdate{}, dagscheduler.PartitionDone{}, dagscheduler.ResultsDiscarded{}, dagscheduler.PartitionDone{}} {
		m.onDelivery(sim.Delivery{Message: msg})
	}
	if start(1); len(failed) > 0 {
		t.Fatalf("a sound run failed %v", failed)
	}
	start(2)
	if m.onDelivery(sim.Delivery{Message: dagscheduler.PartitionDone{}}); len(failed) != 2 || failed[0] != doubleBooked || failed[1] != deliveredTwice {
		t.Fatalf("got %v", failed)
	}
}

func TestLostMachinesJustifyNoAbort(t *testing.T) {
	s := &settings.Settings{NetworkTimeout: silenceLimit}
	s.Endpoint.MaxFailures, s.Stages.MaxConsecutiveAttempts = 4, 4
	for _, c := range []struct {
		killed []string
		want   bool
	}{
		{[]string{"executor/0", "executor/1", "executor/2", "executor/3"}, true},
		{[]string{"worker/0", "worker/1", "worker/2", "worker/3"}, false},
		{[]string{"worker/0", "worker/1", "executor/2", "executor/3"}, false},
		{[]string{"executor/0", "executor/1", "executor/2", "worker/3"}, true},
	} {
		h := newHistory()
		for _, target := range c.killed {
			h.record(actors.Event{Value: fault.FaultInjected{Fault: fault.Kill, Target: target}})
			h.record(actors.Event{Value: dagscheduler.TaskEnd{Failure: task.ExecutorLost}})
		}
		if got := h.justifiesFailure(s); got != c.want {
			t.Errorf("after the kills of %v, an abort is justified: %v", c.killed, got)
		}
	}
}

func TestAReaderMustSeeTheOldFilesOrTheNew(t *testing.T) {
	for marked, want := range map[bool][]string{true: nil, false: {tornOutput}} {
		var failed []string
		p, dir := &probe.Probe{}, t.TempDir()
		watchSaves(p, func(check, _ string) { failed = append(failed, check) })
		add := func(name string) {
			if err := errors.Join(p.Session.Guard(false), os.WriteFile(filepath.Join(dir, name), []byte("text"), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		add("old")
		ended := p.WatchSave(store.Path{Name: dir})
		if marked {
			add(store.Unfinished)
		}
		add("new-0")
		add("new-1")
		if ended(os.RemoveAll(filepath.Join(dir, store.Unfinished))); !slices.Equal(failed, want) {
			t.Errorf("with a marker (%v), got %v", marked, failed)
		}
	}
}
