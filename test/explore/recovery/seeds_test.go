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
	"testing"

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
