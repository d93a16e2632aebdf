package rdd_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/explore"
)

var (
	restarts     = flag.Int("restarts", 120, "how many seeds kill and restart a driver, over all programs")
	firstRestart = flag.Uint64("first-restart", 1, "the first of those seeds")
)

type shopSale struct {
	Shop, Amount int64
}

var (
	restartSales = rdd.Define("restart.sales", func(_ *rdd.Context, r rdd.RDD[int64]) rdd.RDD[shopSale] {
		return rdd.Map(r, func(n int64) shopSale { return shopSale{n % 2, n} })
	})
	// restartNotify fails if it runs when the file at the path says that it has finished.
	restartNotify = rdd.Define("restart.notify", func(sc *rdd.Context, path string) rdd.Job[struct{}] {
		return rdd.ForeachPartition(rdd.Range(sc, 0, 2, 2), func(*rdd.TaskContext, iter.Seq[int64]) error {
			if _, err := os.Stat(path); err == nil {
				return rdd.Permanent(errors.New("a finished Foreach has run again"))
			}
			return nil
		})
	})
	restartJoined = rdd.Define("restart.joined", func(_ *rdd.Context, r rdd.RDD[int64]) rdd.RDD[int64] {
		keyed := byRemainder(r, 5)
		totals := rdd.ReduceByKey(keyed, add)
		joined := rdd.Join(rdd.Map(rdd.BroadcastJoin(keyed, totals), func(p rdd.Pair[int64, rdd.Pair[int64, int64]]) rdd.Pair[int64, int64] {
			return rdd.KV(p.Key, p.Value.Key+p.Value.Value)
		}), totals)
		return rdd.Map(rdd.ZipWithIndex(joined), func(p rdd.Pair[rdd.Pair[int64, rdd.Pair[int64, int64]], int64]) int64 {
			return p.Key.Value.Key + p.Value
		})
	})
)

// restartLoop has checkpoints, results that later rounds depend on, a counter, a Foreach and a Save.
func restartLoop(ctx context.Context, sc *rdd.Context, dir string) (seen []int64, err error) {
	counter := rdd.NewCounter(sc, "seen")
	numbers := resumeSorted(sc, countedNumbers{12, counter})
	for round := 1; round <= 3; round++ {
		if numbers = resumeRound(sc, numbers); round == 2 {
			numbers = numbers.Checkpoint(filepath.Join(dir, "checkpoints"))
		}
		sum, err := resumeSum(sc, numbers).Run(ctx)
		if err != nil {
			return nil, err
		}
		seen = append(seen, sum, counter.Value())
	}
	notified := filepath.Join(dir, "notified")
	if _, err := restartNotify(sc, notified).Run(ctx); err != nil {
		return nil, err
	}
	return seen, errors.Join(os.WriteFile(notified, nil, 0o600), numbers.SaveAsTextFile(ctx, filepath.Join(dir, "out")))
}

// restartTables saves in every mode, also to the folder that it reads.
func restartTables(ctx context.Context, sc *rdd.Context, dir string) (int64, error) {
	numbers, sales := filepath.Join(dir, "numbers"), filepath.Join(dir, "sales")
	for _, save := range []func() error{
		func() error { return resumeRange(sc, 4).SaveAsTextFile(ctx, numbers) },
		func() error {
			return resumeRound(sc, resumeLines(sc, numbers)).Save(ctx, numbers, rdd.Text{}, rdd.Overwrite())
		},
		func() error {
			return resumeRound(sc, resumeLines(sc, numbers)).Save(ctx, numbers, rdd.Text{}, rdd.Append())
		},
		func() error {
			return restartSales(sc, resumeRange(sc, 3)).Save(ctx, sales, csvfile.Writer{}, rdd.PartitionedBy("Shop"), rdd.Append())
		},
		func() error {
			return restartSales(sc, resumeRange(sc, 1)).Save(ctx, sales, csvfile.Writer{}, rdd.PartitionedBy("Shop"), rdd.ReplacePartitions())
		},
	} {
		if err := save(); err != nil {
			return 0, err
		}
	}
	return resumeSum(sc, resumeLines(sc, numbers)).Run(ctx)
}

// restartJoins has the jobs that the planner runs for itself.
func restartJoins(ctx context.Context, sc *rdd.Context, dir string) ([]int64, error) {
	joined := restartJoined(sc, resumeRound(sc, resumeRange(sc, 30)).Checkpoint(dir))
	first, err := joined.Take(ctx, 20)
	if err != nil {
		return nil, err
	}
	return first, joined.SaveAsTextFile(ctx, filepath.Join(dir, "out"))
}

// restartScattered is not deterministic, so it returns the records of its output.
func restartScattered(ctx context.Context, sc *rdd.Context, dir string) ([]int64, error) {
	out := filepath.Join(dir, "_out") // a hidden folder is not compared
	if err := resumeScattered(sc, resumeScattered(sc, resumeRange(sc, 40)).Checkpoint(dir)).SaveAsTextFile(ctx, out); err != nil {
		return nil, err
	}
	return resumeLines(sc, out).Collect(ctx)
}

// restartLoad has bad records, and a source whose changes cannot be seen.
func restartLoad(ctx context.Context, sc *rdd.Context, dir string) ([]int64, error) {
	load := rejecting{"testdata/some-bad-lines.txt", filepath.Join(dir, "rejects"), rdd.NewCounter(sc, "skipped")}
	rows := resumeUnion(sc, []rdd.RDD[int64]{resumeRejecting(sc, load), resumeTable(sc, struct{}{})})
	if err := rows.Save(ctx, filepath.Join(dir, "table"), rdd.Text{}, rdd.Append()); err != nil {
		return nil, err
	}
	sum, err := resumeSum(sc, rows).Run(ctx)
	if err != nil {
		return nil, err
	}
	rejects, err := filepath.Glob(filepath.Join(load.Rejects, "bad-*"))
	return []int64{sum, load.Skipped.Value(), int64(len(rejects))}, err
}

const restartPrograms = 6

func exploreRestarts[R any](t *testing.T, name string, program explore.Program[R], wanted []string, settings ...string) {
	t.Run(name, func(t *testing.T) {
		config := explore.Config{Executors: 2, Cores: 1, Seeds: *restarts / restartPrograms, FirstSeed: *firstRestart, Parallel: runtime.GOMAXPROCS(0)}
		for pair := range slices.Chunk(settings, 2) {
			config.Options = append(config.Options, rdd.Set(pair[0], pair[1]))
		}
		summary := got(explore.Restarts(t.Context(), config, program)).ok(t)
		if t.Log("\n", summary); summary.Violation != nil {
			t.Fatal(summary.Violation)
		}
		for _, what := range append(wanted, "killed the driver", "cut the driver off", "reused a step") {
			if summary.Exercised[what] == 0 {
				t.Errorf("no seed has %s", what)
			}
		}
	})
}

func TestDriversThatAreKilledOrCutOffAnywhereGiveTheUndisturbedAnswer(t *testing.T) {
	exploreRestarts(t, "loop", restartLoop, nil)
	exploreRestarts(t, "tables", restartTables, []string{"kept parts of a Save"})
	exploreRestarts(t, "joins", restartJoins, nil)
	exploreRestarts(t, "adaptive", restartJoins, nil,
		"adaptive.enabled", "true", "adaptive.coalescePartitions.minPartitionSize", "32", "adaptive.skewJoin.skewedPartitionThresholdInBytes", "32")
	exploreRestarts(t, "scattered", restartScattered, nil)
	exploreRestarts(t, "load", restartLoad, nil)
}

func TestExploringRestartsFindsAProgramThatCannotBeResumed(t *testing.T) {
	attempts := 0
	summary := got(explore.Restarts(t.Context(), explore.Config{Executors: 1, Seeds: 50}, func(ctx context.Context, sc *rdd.Context, dir string) (struct{}, error) {
		attempts++ // as a time stamp would be, this is a new argument for each attempt
		return struct{}{}, restartStamped(sc, fmt.Sprint(attempts)).Save(ctx, dir, rdd.Text{}, rdd.Append())
	})).ok(t)
	if v := summary.Violation; v == nil || v.Check != "wrong output" || !strings.Contains(v.Detail, "an argument has changed") {
		t.Errorf("got %v", v)
	}
}

var restartStamped = rdd.Define("restart.stamped", func(sc *rdd.Context, _ string) rdd.RDD[int64] { return rdd.Range(sc, 0, 1, 1) })
