package explore_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/explore"
)

// calls has, for each partition, the records that each of its attempts saw. Simulated tasks run one at a time.
var calls map[int][]int

type shape struct {
	Partitions, Each int
	Sorted           bool
}

var watched = rdd.Define("watched", func(sc *rdd.Context, s shape) rdd.Job[struct{}] {
	numbers := rdd.Range(sc, 0, int64(s.Partitions*s.Each), s.Partitions)
	if s.Sorted {
		numbers = rdd.SortBy(numbers, func(a, b int64) int { return int(b - a) }, rdd.Partitions(1))
	}
	return rdd.Foreach(numbers, func(tc *rdd.TaskContext, _ int64) error {
		for len(calls[tc.Partition()]) <= tc.Attempt() {
			calls[tc.Partition()] = append(calls[tc.Partition()], 0)
		}
		calls[tc.Partition()][tc.Attempt()]++
		return nil
	})
})

func TestTheFirstSeedsCutEveryTaskOffHalfwayAndRunEveryTaskTwice(t *testing.T) {
	for _, s := range []shape{{5, 10, false}, {100, 6, false}, {1, 20, true}} {
		for seed, first := range map[uint64]int{1: s.Each / 2, 2: s.Each} {
			summary, err := explore.Seeds(t.Context(), explore.Config{FirstSeed: seed, Seeds: 1}, func(ctx context.Context, sc *rdd.Context) (struct{}, error) {
				calls = map[int][]int{}
				return watched(sc, s).Run(ctx)
			})
			want := map[int][]int{}
			for partition := range s.Partitions {
				want[partition] = []int{first, s.Each}
			}
			if diff := cmp.Diff(want, calls); err != nil || summary.Violation != nil || diff != "" {
				t.Errorf("%+v, seed %d: %v, %v\n%s", s, seed, err, summary.Violation, diff)
			}
		}
	}
}

func TestTheSummarySaysWhatWasExercised(t *testing.T) {
	const want = "seeds\t3\nviolations\t0\naborts\t0\nrecoveries\t3\nfaults\tfail-task %d, kill 2\n" +
		"repeated a task\t100%% (3)\nrepeated a stage\t33%% (1)\nstruck inside a task\t100%% (3)\nlost an executor\t33%% (1)\nlost map output\t33%% (1)\n" +
		"lost cached data\t0%% (0)\nhit storage\t0%% (0)\nspeculated\t0%% (0)\nrolled back\t0%% (0)\n"
	const tasks = 16
	if diff := cmp.Diff(fmt.Sprintf(want, tasks+1), seeds(t, explore.Config{FirstSeed: 1, Seeds: 3}, collect("")).String()); diff != "" {
		t.Error(diff)
	}
}

// The job is one wave of tasks, which is over 10 ms after it began.
func TestMostDrawnSchedulesRepeatATaskOfEvenTheShortestJob(t *testing.T) {
	summary, err := explore.Seeds(t.Context(), explore.Config{FirstSeed: 4, Seeds: 100}, func(ctx context.Context, sc *rdd.Context) (struct{}, error) {
		calls = map[int][]int{}
		return watched(sc, shape{Partitions: 4, Each: 10}).Run(ctx)
	})
	if t.Log(summary); err != nil || summary.Violation != nil || summary.Exercised["repeated a task"] < 60 {
		t.Fatal(err, summary.Violation)
	}
}

func TestActionsAfterEndFaultsMeetNoRuleAndAreNotReported(t *testing.T) {
	var report strings.Builder
	runs, plan := 0, fault.Plan{{On: "JobStart", Nth: 2, Do: fault.Kill, Target: "driver"}}
	job := func(ctx context.Context, sc *rdd.Context) ([]sum, error) {
		runs++
		all := sums(sc, "")
		if _, err := all.Count(ctx); err != nil {
			return nil, err
		}
		explore.EndFaults(ctx)
		return all.Collect(ctx)
	}
	got, err := explore.Replay(t.Context(), explore.Config{}, explore.Scenario{Seed: 1, Plan: plan}, job, &report, rdd.Set("log.level", "error"))
	if text := report.String(); err != nil || len(got) != 5 || runs != 2 || !strings.Contains(text, "1 job succeeded") || !strings.Contains(text, "only 1 of JobStart matched") {
		t.Errorf("%d runs gave %v, %v\n%s", runs, got, err, text)
	}
}
