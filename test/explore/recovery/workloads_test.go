package recovery_test

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/explore"
)

// workload is a small job, and the cluster that it runs on.
type workload struct {
	name             string
	executors, cores int
	settings         map[string]string
	explore          func(context.Context, explore.Config) (explore.Summary, error)
}

var workloads = []workload{
	{"chain", 3, 1, nil, seedsOf(twice(shape{Partitions: 4, Shuffles: 2}))},
	{"uneven", 3, 2, nil, seedsOf(twice(shape{Partitions: 7, Shuffles: 2, Uneven: true}))},
	{"fickle", 3, 1, nil, seedsOf(twice(shape{Partitions: 4, Shuffles: 1, Fickle: true, Cached: true}))},
	{"saves", 2, 1, nil, seedsOf(savesInNewFolder)},
	{"fickle-chain", 3, 2, nil, seedsOf(twice(shape{Partitions: 5, Shuffles: 3, Fickle: true, Uneven: true}))},
	{"shared-workers", 2, 2, map[string]string{"executor.cores": "1", "executor.memory": "64m"}, seedsOf(twice(shape{Partitions: 5, Shuffles: 1, Cached: true}))},
	{"long-lineage", 2, 1, nil, seedsOf(twice(shape{Partitions: 3, Shuffles: 1, Steps: 34, Cached: true}))},
	{"dynamic", 3, 1, map[string]string{
		"dynamicAllocation.enabled": "true", "dynamicAllocation.schedulerBacklogTimeout": "10ms", "dynamicAllocation.executorIdleTimeout": "30ms",
		"dynamicAllocation.cachedExecutorIdleTimeout": "30ms", "dynamicAllocation.shuffleTracking.timeout": "30ms",
	}, seedsOf(twice(shape{Partitions: 4, Shuffles: 2, Uneven: true, Cached: true}))},
	// Executors that start late send their heartbeats at other times than their workers, so either may be missed first.
	{"long-tasks", 2, 1, map[string]string{"dynamicAllocation.enabled": "true", "dynamicAllocation.schedulerBacklogTimeout": "1200ms"},
		seedsOf(twice(shape{Partitions: 2, Shuffles: 2, Takes: 8 * time.Second}))},
	{"diamond", 4, 1, nil, seedsOf(diamond)},
	{"large-messages", 2, 1, nil, seedsOf(largeResults)},
	{"many-executors", 9, 1, nil, seedsOf(twice(shape{Partitions: 9, Shuffles: 1}))},
	{"restarts", 2, 1, nil, func(ctx context.Context, config explore.Config) (explore.Summary, error) {
		return explore.Restarts(ctx, config, func(ctx context.Context, sc *rdd.Context, dir string) (int64, error) {
			out := filepath.Join(dir, "out")
			if err := sales(sc, 0).Save(ctx, out, csvfile.Writer{}); err != nil {
				return 0, err
			}
			if err := sales(sc, 10).Save(ctx, out, csvfile.Writer{}, rdd.Overwrite()); err != nil {
				return 0, err
			}
			return 0, sales(sc, 20).Save(ctx, out, csvfile.Writer{}, rdd.Append())
		})
	}},
}

func seedsOf[R any](job explore.Job[R]) func(context.Context, explore.Config) (explore.Summary, error) {
	return func(ctx context.Context, config explore.Config) (explore.Summary, error) {
		summary, err := explore.Seeds(ctx, config, job)
		if v := summary.Violation; v != nil && *tell {
			_, _ = explore.Replay(ctx, config, v.Scenario, job, os.Stdout, rdd.Set("log.level", "info")) // for its log and report
		}
		return summary, err
	}
}

// shape describes a pipeline that deals the numbers below 60 out again and again.
type shape struct {
	Partitions, Shuffles int
	// Steps is how many narrow steps follow the last shuffle.
	Steps int
	// Takes is the time of each map task.
	Takes time.Duration
	// Uneven makes some tasks linger. Fickle gives the records of each
	// map task another order each time, so recovery has to roll back.
	Uneven, Fickle, Cached bool
}

var dealt = rdd.Define("dealt", func(sc *rdd.Context, s shape) rdd.RDD[int64] {
	numbers := rdd.Range(sc, 0, 60, s.Partitions)
	for range s.Shuffles {
		numbers = rdd.MapPartitions(numbers, func(tc *rdd.TaskContext, numbers iter.Seq[int64], emit func(int64) bool) error {
			all, random := slices.Collect(numbers), rand.New(rand.NewPCG(uint64(tc.ID()), 0))
			if actors.Spend(tc, s.Takes); s.Uneven {
				linger(tc)
			}
			if s.Fickle {
				random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
			}
			slices.Values(all)(emit)
			return nil
		}).Repartition(s.Partitions)
	}
	for range s.Steps {
		numbers = rdd.Map(numbers, func(n int64) int64 { return n + 1 })
	}
	if s.Cached {
		return numbers.Cache()
	}
	return numbers
})

// linger makes one attempt in three take up to twice the wait before a stage runs again.
func linger(tc *rdd.TaskContext) {
	if random := rand.New(rand.NewPCG(uint64(tc.ID()), 1)); random.IntN(3) == 0 {
		actors.Spend(tc, time.Duration(random.IntN(400))*time.Millisecond)
	}
}

type counting struct {
	Numbers rdd.RDD[int64]
	Counter rdd.Counter
}

var counted = rdd.Define("counted", func(_ *rdd.Context, c counting) rdd.RDD[int64] {
	return c.Numbers.TryFilter(func(tc *rdd.TaskContext, _ int64) (bool, error) {
		c.Counter.Add(tc, 1)
		return true, nil
	})
})

type readings struct {
	First, Second []int64
	Counted       int64
}

// twice collects a pipeline, and then again through an accumulator, from what the first action has left.
func twice(s shape) explore.Job[readings] {
	return func(ctx context.Context, sc *rdd.Context) (r readings, err error) {
		numbers, counter := dealt(sc, s), rdd.NewCounter(sc, "records")
		if r.First, err = numbers.Collect(ctx); err != nil {
			return r, err
		}
		r.Second, err = counted(sc, counting{numbers, counter}).Collect(ctx)
		r.Counted = counter.Value()
		numbers.Unpersist()
		return r, err
	}
}

// rejoined has two stages that read one shuffle at the same time, and shuffles that may adapt.
var rejoined = rdd.Define("rejoined", func(_ *rdd.Context, numbers rdd.RDD[int64]) rdd.RDD[int64] {
	half := func(remainder int64) rdd.RDD[int64] {
		return rdd.Distinct(rdd.MapPartitions(numbers, func(tc *rdd.TaskContext, numbers iter.Seq[int64], emit func(int64) bool) error {
			if remainder == 1 || tc.Partition() == 0 { // so that one half still runs when the other fails
				actors.Spend(tc, time.Duration(900-600*remainder)*time.Millisecond)
			}
			numbers(func(n int64) bool { return n%2 != remainder || emit(n) })
			return nil
		}))
	}
	return rdd.Distinct(half(0).Union(half(1)))
})

// diamond ends with an action that needs only the first of the earlier action's stages.
func diamond(ctx context.Context, sc *rdd.Context) (r readings, err error) {
	numbers := dealt(sc, shape{Partitions: 2, Shuffles: 1, Fickle: true})
	if r.First, err = rejoined(sc, numbers).Collect(ctx); err != nil {
		return r, err
	}
	r.Second, err = numbers.Collect(ctx)
	return r, err
}

// blobs has results that a link must send in pieces.
var blobs = rdd.Define("blobs", func(sc *rdd.Context, size int) rdd.RDD[[]byte] {
	return rdd.Map(rdd.Range(sc, 0, 3, 3), func(n int64) []byte { return bytes.Repeat([]byte{1, 2, byte(n)}, size/3) })
})

func largeResults(ctx context.Context, sc *rdd.Context) (checksums []uint32, _ error) {
	all, err := blobs(sc, 270<<10).Collect(ctx)
	for _, blob := range all {
		checksums = append(checksums, crc32.ChecksumIEEE(blob))
	}
	return checksums, err
}

type sale struct{ Shop, Amount int64 }

var (
	sales = rdd.Define("sales", func(sc *rdd.Context, from int64) rdd.RDD[sale] {
		return rdd.Map(rdd.Range(sc, from, from+4, 2), func(n int64) sale { return sale{n / 2 % 3, n} })
	})
	lines = rdd.Define("lines", func(sc *rdd.Context, folder string) rdd.RDD[string] { return rdd.TextFile(sc, folder) })
)

// savesInNewFolder saves in every mode, and reads the outputs back through a checkpoint. Like a user, it
// repeats a Save that has failed, which must then neither lose nor double a record.
func savesInNewFolder(ctx context.Context, sc *rdd.Context) (_ []string, err error) {
	dir, err := os.MkdirTemp("", "vonk-saves-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	flat, table := filepath.Join(dir, "flat"), filepath.Join(dir, "table")
	for i, save := range []struct {
		to      string
		options []rdd.SaveOption
	}{
		{flat, nil},
		{flat, []rdd.SaveOption{rdd.Overwrite()}},
		{table, []rdd.SaveOption{rdd.PartitionedBy("Shop"), rdd.Append()}},
		{table, []rdd.SaveOption{rdd.PartitionedBy("Shop"), rdd.ReplacePartitions()}},
		{flat, []rdd.SaveOption{rdd.Append()}},
	} {
		const tries = 4
		for range tries {
			if err = sales(sc, int64(4*i)).Save(ctx, save.to, csvfile.Writer{}, save.options...); err == nil || !strings.Contains(err.Error(), "injected by a fault plan") {
				break
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return lines(sc, flat+","+table+"/*").Checkpoint(filepath.Join(dir, "checkpoints")).Collect(ctx)
}
