package faults_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

// charges is what a recovery report says that each rule has cost.
type charges struct {
	Faults []struct {
		Lost  struct{ MapOutputs int }
		Again struct{ Tasks int }
	}
}

func TestFaultsUnderTheShuffleServiceCostWhatTheyShouldAndTheReportSaysSo(t *testing.T) {
	const killWriter = "{on: TaskEnd, stage: 0, nth: 4, do: kill, target: executor/0}"
	for _, c := range []struct {
		name, rules string
		// loses is the rule that costs map output, or -1.
		loses  int
		effect effect
	}{
		{"kill executor", killWriter, -1, lost("0")},
		{"lose on executor", "{" + afterMaps + "do: lose-shuffle, target: executor/0}", 0, logs("TaskEnd", "is not there")},
		{"corrupt on executor", "{" + afterMaps + "do: corrupt-shuffle, target: executor/0}", 0, logs("TaskEnd", "checksum")},
		{"lose after the writer", killWriter + ", {" + afterMaps + "do: lose-shuffle, target: worker/0}", 1, logs("TaskEnd", "is not there")},
		{"corrupt after the writer", killWriter + ", {" + afterMaps + "do: corrupt-shuffle, target: worker/0}", 1, logs("TaskEnd", "checksum")},
		{"kill worker after the writer", killWriter + ", {" + afterMaps + "do: kill, target: worker/0}", 1, logs("OutputsLost", `"inStore":true`)},
		{"drain", "{" + afterMaps + "do: drain, target: worker/0}", -1, logs("ShuffleServiceDecommissioned")},
		{"disk full", "{on: TaskStart, nth: 1, do: disk-full, target: executor/0, for: 1h}, {on: TaskEnd, where: {failure: errored}, nth: 1, do: kill, target: sender}",
			-1, logs("TaskEnd", "the scratch disk is full")},
	} {
		for _, master := range clusters {
			t.Run(c.name+" on "+master, func(t *testing.T) {
				t.Parallel()
				path := filepath.Join(t.TempDir(), "report.json")
				app := must(start(t, master, plan(c.rules), "shuffle.service.enabled", "true", "faults.report", path))
				if err := compute(t.Context(), app.Context, few); err != nil {
					t.Fatal(err)
				}
				h := app.finish()
				if !c.effect(h) || remapped(h) != (c.loses >= 0) {
					t.Fatalf("the log is %v", h)
				}
				var report charges
				if err := json.Unmarshal(must(os.ReadFile(path)), &report); err != nil {
					t.Fatal(err)
				}
				if c.loses < 0 {
					return
				}
				again := len(h.with("TaskStart", `"stage":0,"stageAttempt":1`))
				for rule, cost := range report.Faults {
					if blamed := rule == c.loses; blamed && (cost.Lost.MapOutputs != again || cost.Again.Tasks < again) || !blamed && cost.Lost.MapOutputs != 0 {
						t.Errorf("%d map tasks ran again, and rule %d is charged with %+v", again, rule, cost)
					}
				}
			})
		}
	}
}

func TestAReleasedShuffleLeavesTheWorkersFolders(t *testing.T) {
	app := must(start(t, cluster, plan("{"+afterMaps+"do: kill, target: executor/0}"), "shuffle.service.enabled", "true"))
	files := func() []string { return must(filepath.Glob(filepath.Join(app.dir, "scratch", "*", "[0-9]*", "*"))) }
	w := twoJobs(app.Context, few)
	if must(w.Sums.Count(t.Context())); len(files()) != 4 {
		t.Fatalf("the folders hold %v", files())
	}
	runtime.KeepAlive(w)
	for deadline := time.Now().Add(time.Minute); len(files()) > 0; time.Sleep(10 * time.Millisecond) {
		if runtime.GC(); time.Now().After(deadline) {
			t.Fatalf("left: %v", files())
		}
	}
}
