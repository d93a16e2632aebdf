package faults_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd"
)

type journal struct {
	Path   string
	Sorted bool
}

// journalled appends the numbers from 0 to 5 to a file, in one task.
var journalled = rdd.Define("journalled", func(sc *rdd.Context, j journal) rdd.Job[struct{}] {
	numbers := rdd.Map(rdd.Range(sc, 1, 7, 1), func(n int64) int64 { return n - 1 })
	if j.Sorted {
		numbers = rdd.SortBy(numbers, cmp.Compare[int64], rdd.Partitions(1))
	}
	return rdd.Foreach(numbers, func(_ *rdd.TaskContext, n int64) error {
		file, err := os.OpenFile(j.Path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = fmt.Fprint(file, n)
		return err
	})
})

func TestAFaultInsideATaskStopsItAfterExactlyThatManyRecords(t *testing.T) {
	failed, killed := all(nobodyLost, failures(1), failures(1, `"errored"`, `"rule":0`)), all(lost("0", "signal: killed"), failures(1, "executor-lost"))
	for _, c := range []struct {
		rule, want string
		masters    []string
		effect     effect
		sorted     bool
	}{
		{"on: TaskStart, nth: 1, do: fail-task, after: 2", "01", everywhere, failed, false},
		{"on: LaunchTask, nth: 1, do: fail-task, after: 6", "012345", everywhere, failed, false},
		{"do: fail-task, target: executor/0, after: 99", "012345", everywhere, failed, false},
		{"on: TaskStart, nth: 1, do: fail-task, after: last", "012345", everywhere, failed, false},
		// Six records go into the sort, and then two come out.
		{"on: TaskStart, stage: 1, nth: 1, do: fail-task, after: 8", "01", everywhere, failed, true},
		{"on: TaskStart, nth: 1, do: kill, after: 4", "0123", clusters, killed, false},
		{"do: kill, target: executor/0, after: last", "012345", clusters, killed, false},
	} {
		for _, master := range c.masters {
			t.Run(c.rule+"/"+master, func(t *testing.T) {
				t.Parallel()
				path := filepath.Join(t.TempDir(), "journal")
				app := must(start(t, strings.Replace(master, "[2,1", "[1,1", 1), plan("{"+c.rule+"}")))
				_, err := journalled(app.Context, journal{path, c.sorted}).Run(t.Context())
				h := app.finish()
				if got := string(must(os.ReadFile(path))); err != nil || got != c.want+"012345" || len(h.with("FaultInjected")) != 1 || !c.effect(h) {
					t.Fatalf("%v; the journal is %s\n%v", err, got, h)
				}
			})
		}
	}
}

func TestASimulatedKillInsideATaskLandsAtTheTimeThatTheTaskHasReached(t *testing.T) {
	landing := func(after string) time.Duration {
		app := must(start(t, sim, plan("{on: TaskStart, nth: 1, do: kill, after: "+after+"}")))
		err := compute(t.Context(), app.Context, few)
		h := app.finish()
		if err != nil {
			t.Fatal(err)
		}
		return h.with("FaultInjected")[0].Time.Sub(h.with("TaskStart")[0].Time)
	}
	if early, late := landing("100"), landing("600"); early < 10*time.Millisecond || late-early != 500*time.Microsecond {
		t.Errorf("it lands after %v and %v", early, late)
	}
}

func TestARuleWhoseTaskNeverGetsThatFarIsReported(t *testing.T) {
	app := must(start(t, sim, plan("{on: TaskStart, nth: 1, do: kill, after: 5}, {on: TaskStart, nth: 1, do: fail-task, after: 2}")))
	err := compute(t.Context(), app.Context, few)
	if h := app.finish(); err != nil || !all(nobodyLost, failures(1, `"rule":1`), logs("FaultMissed", `"rule":0`, "no task got that far"))(h) {
		t.Fatalf("%v\n%v", err, h)
	}
}

// copied reads a file and checkpoints it, in two partitions.
var copied = rdd.Define("copied", func(sc *rdd.Context, dir string) rdd.RDD[string] {
	return rdd.TextFile(sc, filepath.Join(dir, "in"), rdd.MinPartitions(2)).Checkpoint(filepath.Join(dir, "checkpoints"))
})

func TestAFaultOfStorageHitsTheAccessThatItNames(t *testing.T) {
	retried := func(texts ...string) effect { return all(failures(1), failures(1, append(texts, `"rule":0`)...)) }
	for _, c := range []struct {
		rule   string
		effect effect
		// wantError is for a fault on the driver, which has no retries.
		wantError string
	}{
		{"on: StorageRead, where: {of: input, file: in}, nth: 2, do: cut-io", retried(`"stage":0`, "unexpected EOF"), ""},
		{"on: StorageRead, where: {of: checkpoint, partition: 1, attempt: 0}, do: fail-io", retried(`"partition":1`, "reading the checkpoint", "input/output error"), ""},
		{"on: StorageWrite, where: {of: output, attempt: 0}, do: cut-io", failures(2, `"stage":1`, `"rule":0`), ""},
		{"on: StorageWrite, where: {of: checkpoint}, nth: 1, do: fail-io, target: executor/0", retried(`"stage":0`, `"executor":0`), ""},
		{"on: StorageRead, nth: 1, do: slow-io, by: 300ms", waited(300 * time.Millisecond), ""},
		{"on: StorageList, where: {of: input}, do: slow-io, by: 300ms", waited(300 * time.Millisecond), ""},
		{"on: StorageRead, nth: 1, do: slow-io, by: 300ms, for: 1h", func(h history) bool {
			return len(h.with("FaultInjected")) == 1 && !slices.ContainsFunc(h.with("TaskEnd", `"stage":1`), func(e event) bool { return e.Metrics.RunTimeNanos < 3e8 })
		}, ""},
		{"on: StorageRead, where: {of: checkpoint}, do: fail-io, for: 1h", logs("FaultInjected", `"target":""`), "failed 4 times"},
		{"on: StorageList, where: {of: input}, do: cut-io", logs("FaultInjected", `"target":"driver"`), "unexpected EOF, injected by a fault plan"},
		{"on: StorageRename, where: {of: output}, nth: 2, do: cut-io", failures(0), "publishing"},
	} {
		for _, master := range everywhere {
			t.Run(c.rule+"/"+master, func(t *testing.T) {
				t.Parallel()
				dir, text := t.TempDir(), strings.Repeat("fig\npear\n", 50)
				if err := os.WriteFile(filepath.Join(dir, "in"), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
				app := must(start(t, master, plan("{"+c.rule+"}")))
				err := copied(app.Context, dir).SaveAsTextFile(t.Context(), filepath.Join(dir, "out"))
				h, saved := app.finish(), ""
				for _, part := range must(filepath.Glob(filepath.Join(dir, "out", "part-*"))) {
					saved += string(must(os.ReadFile(part)))
				}
				if c.wantError != "" {
					text = ""
				}
				if (err == nil) != (c.wantError == "") || !strings.Contains(fmt.Sprint(err), c.wantError) || saved != text || h.has("FaultMissed") || !c.effect(h) {
					t.Fatalf("%v; saved %d bytes\n%v", err, len(saved), h)
				}
			})
		}
	}
}
