// Package explore_test runs "vonk sim" on every bundled job, and on the plans in the docs.
package explore_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vonk/vonk/cmd/jobs"
)

var seeds = flag.Int("seeds", 100, "how many fault schedules each bundled job meets")

// newVonk returns a function that runs the command beside small inputs, and returns
// its standard output and error.
func newVonk(t *testing.T) func(t *testing.T, args ...string) (string, string) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", dir, "../../cmd/vonk").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, name := range []string{"a.txt", "b.txt"} {
		var lines strings.Builder
		for range 160 {
			fmt.Fprintf(&lines, "%d\t%d\n", random.IntN(40), random.IntN(40))
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(lines.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return func(t *testing.T, args ...string) (string, string) {
		t.Helper()
		var stdout, stderr strings.Builder
		// Each input becomes about six partitions.
		cmd := exec.CommandContext(t.Context(), "./vonk", append(args, "--conf", "files.maxPartitionBytes=160")...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
		if err := cmd.Run(); err != nil {
			t.Fatalf("%v\n%s%s", err, &stdout, &stderr)
		}
		return stdout.String(), stderr.String()
	}
}

func TestTheBundledJobsSurviveDrawnFaults(t *testing.T) {
	vonk := newVonk(t)
	flags := map[string]string{"pagerank": "--iterations 2", "kmeans": "--iterations 2 --k 3", "pi": "--samples 1000", "convert": "--from csv --header-line 1"}
	for i, job := range jobs.All {
		t.Run(job.Name, func(t *testing.T) {
			args := fmt.Sprintf("sim %s %s %s --seed %d --seeds %d",
				job.Name, strings.Join([]string{"a.txt", "b.txt"}[:len(job.Inputs)], " "), flags[job.Name], i**seeds, *seeds)
			summary, speed := vonk(t, strings.Fields(args)...)
			if t.Log("\n", summary, speed); !strings.HasPrefix(summary, fmt.Sprintf("seeds\t%d\nviolations\t0\n", *seeds)) || strings.Contains(summary, "recoveries\t0\n") {
				t.Fail()
			}
		})
	}
}

func TestEveryReadyPlanLandsAndLeavesTheAnswerAlone(t *testing.T) {
	vonk := newVonk(t)
	plans, err := filepath.Glob("../../docs/plans/*.yaml")
	if err != nil || len(plans) == 0 {
		t.Fatal(plans, err)
	}
	want, _ := vonk(t, "run", "wordcount", "a.txt")
	for _, plan := range plans {
		if plan, err = filepath.Abs(plan); err != nil {
			t.Fatal(err)
		}
		if got, report := vonk(t, "sim", "wordcount", "a.txt", "--faults", plan); got != want || strings.Contains(report, "never fired") {
			t.Errorf("%s gave\n%s%s", plan, got, report)
		}
	}
}

func TestTheReportOfASimulationHasOnlyTheJobsOwnActionsAndRealLosses(t *testing.T) {
	plan := filepath.Join(t.TempDir(), "plan.yaml")
	if err := os.WriteFile(plan, []byte("- {on: TaskStart, where: {stage: 3}, nth: 1, do: pause, target: sender, for: 2s}"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, report := newVonk(t)(t, "sim", "pagerank", "a.txt", "--iterations", "4", "--executors", "3", "--faults", plan)
	if !strings.Contains(report, "1 job succeeded") || !strings.Contains(report, "Rule 0: pause executor/") || strings.Contains(report, "lost") {
		t.Error(report)
	}
}
