// Package recovery_test explores small jobs that are made to reach every rule of recovery. It also measures
// the explorer: which branches of recovery it reaches, and which deliberate bugs it finds.
package recovery_test

import (
	"errors"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/explore"
)

var (
	seeds     = flag.Int("seeds", 650, "how many seeds to try, over all workloads")
	firstSeed = flag.Int("first-seed", 0, "the first of those seeds")
	tell      = flag.Bool("tell", false, "replay a violation with its log and its recovery report")
	only      = flag.String("workload", "", "give all seeds to this workload")
)

// turn is how many seeds in a row go to one workload.
const turn = 50

// caughtLine is how a violation is reported to the test of the mutants.
const caughtLine = "caught by seed %d, on %s as %q\n"

func (w workload) config(first, seeds int) explore.Config {
	config := explore.Config{Executors: w.executors, Cores: w.cores, FirstSeed: uint64(first), Seeds: seeds, Parallel: runtime.GOMAXPROCS(0)}
	for key, value := range w.settings {
		config.Options = append(config.Options, rdd.Set(key, value))
	}
	return config
}

func TestTheWorkloadsSurviveDrawnFaults(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // each seed's heap is small, and all garbage at its end
	total := explore.Summary{Faults: map[fault.Kind]int{}, Exercised: map[string]int{}}
	defer func() { t.Log("\n", total) }()
	for next, end := *firstSeed, *firstSeed+*seeds; next < end; next += turn - next%turn {
		w := workloads[next/turn%len(workloads)]
		if *only != "" {
			w = named(*only)
		}
		summary, err := w.explore(t.Context(), w.config(next, min(turn-next%turn, end-next)))
		if v := new(explore.Violation); errors.As(err, &v) { // in the run without faults
			fmt.Printf(caughtLine, next, w.name, v.Check)
		}
		if err != nil {
			t.Fatalf("%s, after %d seeds from %d: %v", w.name, summary.Seeds, next, err)
		}
		add(&total, summary)
		if v := summary.Violation; v != nil {
			fmt.Printf(caughtLine, v.Seed, w.name, v.Check)
			t.Fatalf("%s: %v\nTo replay it: -seeds 1 -first-seed %d -workload %[1]s", w.name, v, v.Seed)
		}
	}
}

// Drawn faults all heal, and so never make a job give up on its cluster.
func TestFaultsThatNeverEndAreAnAbort(t *testing.T) {
	for want, rule := range map[string]fault.Rule{
		"the job makes no progress":  {On: "StageCompleted", Do: fault.Kill, Target: "worker/0", For: time.Millisecond},
		"its executors cannot start": {On: "RegisterExecutor", Do: fault.Kill, Target: "sender"},
		"set driver.host":            {On: "RegisterExecutor", Nth: 1, Do: fault.Drop, Target: "driver", For: time.Hour},
		"failed 4 times":             {On: "TaskStart", Do: fault.Kill, Target: "sender"},
	} {
		scenario := explore.Scenario{Seed: 1, Plan: fault.Plan{rule}}
		_, err := explore.Replay(t.Context(), explore.Config{Executors: 1}, scenario, twice(shape{Partitions: 2, Shuffles: 1}), nil)
		if errors.As(err, new(*explore.Violation)) || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an abort that says %q", err, want)
		}
	}
}

// The worker is replaced while its executor is still connecting to it, and the driver then releases that executor.
func TestAnExecutorDoesNotOutliveItsWorkerByJoiningTheNext(t *testing.T) {
	scenario := explore.Scenario{Seed: 1, Plan: fault.Plan{
		{At: 21 * time.Millisecond, Do: fault.Pause, Target: "worker/0", For: time.Second},
		{At: 500 * time.Millisecond, Do: fault.Kill, Target: "worker/0", For: time.Millisecond},
	}}
	_, err := explore.Replay(t.Context(), named("dynamic").config(0, 0), scenario, twice(shape{Partitions: 4, Shuffles: 1}), nil)
	check(t, err)
}

func TestExecutorsThatKeepDyingAreStillReplaced(t *testing.T) {
	scenario := explore.Scenario{Seed: 1}
	for nth := 1; nth <= 5; nth++ {
		scenario.Plan = append(scenario.Plan, fault.Rule{On: "TaskEnd", Nth: nth, Do: fault.Kill, Target: "sender"})
	}
	_, err := explore.Replay(t.Context(), explore.Config{Executors: 1, Cores: 1, Options: []rdd.Option{rdd.Set("task.maxFailures", "10")}}, scenario, twice(shape{Partitions: 6}), nil)
	check(t, err)
}

func TestFailedStartsBesideARunningExecutorDoNotAddUp(t *testing.T) {
	scenario := explore.Scenario{Seed: 131053, Settings: map[string]string{"excludeOnFailure.enabled": "true"}, Plan: fault.Plan{
		{On: "RegisterExecutor", Nth: 4, Do: fault.Kill, Target: "sender"},
		{On: "LaunchedExecutor", Nth: 2, Do: fault.Kill, Target: "sender"},
		{On: "RegisterExecutor", Nth: 2, Do: fault.Kill, Target: "sender"},
		{On: "TaskStart", Where: map[string]string{"stage": "2", "partition": "1"}, Nth: 1, Do: fault.FailTask, Target: "sender", After: fault.AfterLast},
	}}
	_, err := explore.Replay(t.Context(), named("long-tasks").config(0, 0), scenario, twice(shape{Partitions: 2, Shuffles: 2, Takes: 8 * time.Second}), nil)
	check(t, err)
}

func named(name string) workload {
	return workloads[slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })]
}

func add(total *explore.Summary, s explore.Summary) {
	total.Seeds, total.Aborts, total.Recoveries = total.Seeds+s.Seeds, total.Aborts+s.Aborts, total.Recoveries+s.Recoveries
	total.Violation = s.Violation
	for kind, landed := range s.Faults {
		total.Faults[kind] += landed
	}
	for what, runs := range s.Exercised {
		total.Exercised[what] += runs
	}
}
