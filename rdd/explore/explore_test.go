package explore_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/explore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type sum = rdd.Pair[int64, int64]

// sums has a bug, unless that is empty, which shows only when a task is retried.
var sums = rdd.Define("sums", func(sc *rdd.Context, bug string) rdd.RDD[sum] {
	pairs := rdd.TryMap(rdd.Range(sc, 0, 64, 8), func(tc *rdd.TaskContext, n int64) (sum, error) {
		switch {
		case tc.Attempt() == 0:
		case bug == "wrong result":
			n++
		case bug == "needless failure":
			return sum{}, errors.New("the input has been consumed")
		case bug == "hang":
			actors.Spend(tc, 1000*time.Hour)
		}
		return rdd.KV(n%5, n), nil
	})
	return rdd.ReduceByKey(pairs, func(a, b int64) int64 { return a + b })
})

func collect(bug string) explore.Job[[]sum] {
	return func(ctx context.Context, sc *rdd.Context) ([]sum, error) { return sums(sc, bug).Collect(ctx) }
}

func seeds(t *testing.T, config explore.Config, job explore.Job[[]sum]) explore.Summary {
	t.Helper()
	summary, err := explore.Seeds(t.Context(), config, job)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func TestASoundJobMeetsEveryKindOfFaultAndSurvives(t *testing.T) {
	dir := t.TempDir()
	summary := seeds(t, explore.Config{Seeds: 150}, func(ctx context.Context, sc *rdd.Context) ([]sum, error) {
		return sums(sc, "").Checkpoint(dir).Collect(ctx)
	})
	if summary.Violation != nil {
		t.Fatal(summary.Violation)
	}
	if summary.Seeds != 150 || summary.Recoveries == 0 || len(summary.Faults) != len(fault.Kinds()) {
		t.Fatalf("the exploration was too mild:\n%v", summary)
	}
}

func TestTheSummaryDoesNotDependOnHowManySeedsRunAtOnce(t *testing.T) {
	alone := seeds(t, explore.Config{Seeds: 30}, collect("wrong result"))
	if diff := cmp.Diff(alone, seeds(t, explore.Config{Seeds: 30, Parallel: 4}, collect("wrong result"))); diff != "" {
		t.Fatal(diff)
	}
}

func TestABugIsFoundShrunkUntilEveryRuleIsNeededAndReplayed(t *testing.T) {
	for _, bug := range []string{"wrong result", "needless failure", "hang"} {
		t.Run(bug, func(t *testing.T) {
			found := seeds(t, explore.Config{}, collect(bug)).Violation
			if found == nil || found.Check != bug {
				t.Fatalf("found %v", found)
			}
			for i, rule := range found.Plan {
				fewer := found.Scenario
				fewer.Plan = append(fault.Plan{}, slices.Delete(slices.Clone(found.Plan), i, i+1)...)
				if _, err := explore.Replay(t.Context(), explore.Config{}, fewer, collect(bug), nil); err != nil {
					t.Errorf("without %v there is still: %v", rule, err)
				}
			}
			_, err := explore.Replay(t.Context(), explore.Config{}, found.Scenario, collect(bug), nil)
			if fmt.Sprint(err) != found.Error() {
				t.Fatalf("found %v\nand replayed %v", found, err)
			}
		})
	}
}

func TestAFailureIsAnAbortIfTheFaultsUsedUpTheRetries(t *testing.T) {
	plan := fault.Plan{{On: "TaskStart", Where: map[string]string{"partition": "3"}, Do: fault.FailTask}}
	if summary := seeds(t, explore.Config{Seeds: 3, Plan: plan}, collect("")); summary.Aborts != 3 || summary.Violation != nil {
		t.Fatal(summary, summary.Violation)
	}
}

func TestSomeSeedsAdaptAndAreComparedWithARunThatAdapts(t *testing.T) {
	runsByPartitions := map[int]int{}
	summary := seeds(t, explore.Config{Seeds: 20}, func(ctx context.Context, sc *rdd.Context) ([]sum, error) {
		partitions, err := sums(sc, "").NumPartitions(ctx)
		runsByPartitions[partitions]++
		return []sum{{Key: int64(partitions)}}, err
	})
	if summary.Violation != nil || runsByPartitions[8] < 2 || runsByPartitions[1] < 2 {
		t.Fatal(summary.Violation, runsByPartitions)
	}
}

func TestAJobThatFailsWithoutFaultsIsNotExplored(t *testing.T) {
	_, err := explore.Seeds(t.Context(), explore.Config{}, func(ctx context.Context, sc *rdd.Context) (int64, error) {
		return rdd.Range(sc, 0, 1, 1).Count(ctx)
	})
	if err == nil || !strings.Contains(err.Error(), "outside any definition") {
		t.Fatal(err)
	}
}
