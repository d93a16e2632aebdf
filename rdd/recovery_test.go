package rdd_test

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd"
)

func kill(sc *rdd.Context, executor task.ExecutorID) {
	rdd.SimulationOf(sc).KillExecutor(executor)
}

func killAfter(sc *rdd.Context, d time.Duration, executor task.ExecutorID) {
	rdd.SimulationOf(sc).World().AfterFunc(d, func() { kill(sc, executor) })
}

func pass(t *testing.T, sc *rdd.Context, d time.Duration) {
	got(0, rdd.SimulationOf(sc).World().Run(d)).ok(t)
}

// killAtRandom kills up to three executors, each as it is given a task. That is
// too few to use up any retry limit.
func killAtRandom(sc *rdd.Context, seed uint64) (kills *int) {
	random, kills := rand.New(rand.NewPCG(seed, 2)), new(0)
	rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
		if started, ok := e.Value.(backend.TaskStart); ok && *kills < 3 && random.IntN(6) == 0 {
			*kills++
			kill(sc, started.Executor)
		}
	})
	return kills
}

func TestRandomPipelinesSurviveLostExecutors(t *testing.T) {
	killed := 0
	for seed := range uint64(*pipelines) {
		sc := start(t, sim, "sim.seed", fmt.Sprint(seed), "executor.memory", []string{"1g", "16k"}[seed%2])
		kills := killAtRandom(sc, seed)
		r, want, story := randomPipeline(sc, 1<<32+seed, t.TempDir())
		holds(t, r, want, story)
		killed += *kills
		got(0, sc.Stop()).ok(t)
	}
	if killed < *pipelines {
		t.Fatalf("only %d executors were killed", killed)
	}
}

type counted struct {
	Sums    rdd.RDD[rdd.Pair[int64, int64]]
	Records rdd.Counter
}

var countedSums = rdd.Define("counted-sums", func(sc *rdd.Context, n int64) counted {
	records := rdd.NewCounter(sc, "records")
	numbers := rdd.TryMap(rdd.Range(sc, 0, n, 8), func(tc tc, n int64) (int64, error) {
		records.Add(tc, 1)
		return n, nil
	})
	return counted{rdd.SortByKey(rdd.ReduceByKey(byRemainder(numbers, 2), add)), records}
})

var sumsOfHundred = []rdd.Pair[int64, int64]{{Key: 0, Value: 2450}, {Key: 1, Value: 2500}}

func TestACounterCountsEachPartitionOnceHoweverOftenItRuns(t *testing.T) {
	sc := start(t, sim)
	c, history := countedSums(sc, 100), record(sc)
	got(c.Sums.Collect(t.Context())).is(t, sumsOfHundred)
	first := history.take().tasks
	for executor := range task.ExecutorID(3) {
		kill(sc, executor)
	}
	got(c.Sums.Collect(t.Context())).is(t, sumsOfHundred)
	if again := history.take().tasks; again < first-8 || c.Records.Value() != 100 {
		t.Fatalf("after %d and %d tasks, the counter is %d", first, again, c.Records.Value())
	}
}

func TestACachedPartitionIsCountedThoughItsTaskFailed(t *testing.T) {
	sc := start(t, "local[1,2]")
	records := rdd.NewCounter(sc, "records")
	cached := rdd.Range(sc, 0, 10, 1).TryFilter(func(tc tc, _ int64) (bool, error) {
		records.Add(tc, 1)
		return true, nil
	}).Cache()
	flaky := rdd.RunJob(cached, []int{0}, func(tc tc, numbers iter.Seq[int64]) (int64, error) {
		if sum := total(numbers); tc.Attempt() > 0 {
			return sum, nil
		}
		return 0, errors.New("first try")
	})
	got(flaky.Run(t.Context())).is(t, []int64{45})
	got(records.Value(), nil).is(t, 10)
}

func TestAPartlyReadPartitionNeverReplacesACompleteCount(t *testing.T) {
	sc := start(t, local)
	seen := rdd.NewCounter(sc, "seen")
	numbers := rdd.Range(sc, 0, 10, 1).TryFilter(func(tc tc, _ int64) (bool, error) {
		seen.Add(tc, 1)
		return true, nil
	})
	got(numbers.Take(t.Context(), 3)).ok(t)
	got(seen.Value(), nil).is(t, 3)
	got(numbers.Count(t.Context())).ok(t)
	got(numbers.Take(t.Context(), 3)).ok(t)
	got(seen.Value(), nil).is(t, 10)
}

func damageFiles(t *testing.T, dir, pattern string) {
	t.Helper()
	paths := got(filepath.Glob(filepath.Join(dir, "*", pattern))).ok(t)
	if len(paths) == 0 {
		t.Fatal("there is no file to damage")
	}
	for _, path := range paths {
		data := got(os.ReadFile(path)).ok(t)
		data[len(data)/2] ^= 1
		got(0, os.WriteFile(path, data, 0o600)).ok(t)
	}
}

func TestADamagedShuffleIsRecomputedEvenIfUserCodeSwallowsTheFailure(t *testing.T) {
	dir := t.TempDir()
	sc := start(t, local, "local.dir", dir)
	shuffled := rdd.Range(sc, 0, 400_000, 2).Repartition(2)
	got(shuffled.Count(t.Context())).is(t, 400_000)
	damageFiles(t, dir, "shuffle-*")

	var swallowed atomic.Bool
	sums := rdd.RunJob(shuffled, []int{0, 1}, func(_ tc, numbers iter.Seq[int64]) (int64, error) {
		defer func() { swallowed.CompareAndSwap(false, recover() != nil) }()
		return total(numbers), nil
	})
	if sum := sumOf(got(sums.Run(t.Context())).ok(t)); sum != 399_999*200_000 || !swallowed.Load() {
		t.Fatalf("the sum is %d; swallowed: %v", sum, swallowed.Load())
	}
}

func TestADamagedCachedBlockIsComputedAgain(t *testing.T) {
	dir := t.TempDir()
	sc := start(t, "local[2,2]", "local.dir", dir)
	numbers := rdd.Range(sc, 0, 200_000, 1).Persist(rdd.DiskOnly)
	got(numbers.Count(t.Context())).ok(t)
	damageFiles(t, dir, "cache-*")
	got(rdd.Reduce(numbers, add).Run(t.Context())).is(t, 199_999*100_000)
}

func TestADamagedCheckpointIsAnError(t *testing.T) {
	dir := t.TempDir()
	numbers := rdd.Range(start(t, local), 0, 1000, 1).Checkpoint(dir)
	got(numbers.Count(t.Context())).is(t, 1000)
	damageFiles(t, dir, "part-*")
	got(numbers.Count(t.Context())).fails(t, "checkpoint", "damaged")
}

var flakyNumbers = rdd.Define("flaky-numbers", func(sc *rdd.Context, failures int) rdd.RDD[int64] {
	return rdd.MapPartitions(rdd.Range(sc, 0, 4, 2), func(tc tc, numbers iter.Seq[int64], emit func(int64) bool) error {
		if numbers(emit); tc.Partition() == 1 && tc.Attempt() < failures {
			return errors.New("out of luck")
		}
		return nil
	})
})

func TestARetriedTaskWritesItsOutputOnceAndAFailedJobNothing(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		dir := t.TempDir()
		got(0, flakyNumbers(sc, 4).SaveAsTextFile(t.Context(), filepath.Join(dir, "a", "b"))).
			fails(t, "partition 1 failed 4 times, last on executor", "MapPartitions at recovery_test.go:", "out of luck")
		got(os.ReadDir(dir)).is(t, nil)

		got(0, flakyNumbers(sc, 3).SaveAsTextFile(t.Context(), filepath.Join(dir, "out"))).ok(t)
		got(filesIn(t, filepath.Join(dir, "out")), nil).is(t, fourNumbersSaved)
	}, "task.maxFailures", "4")
}

func TestOneSeedGivesOneTraceEvenWithFaults(t *testing.T) {
	var traces [][]byte
	for _, seed := range []string{"7", "7", "8"} {
		path := filepath.Join(t.TempDir(), "trace")
		sc := start(t, sim, "sim.seed", seed, "sim.trace", path)
		killAtRandom(sc, 1)
		got(countedSums(sc, 100).Sums.Collect(t.Context())).is(t, sumsOfHundred)
		got(0, sc.Stop()).ok(t)
		traces = append(traces, got(os.ReadFile(path)).ok(t))
	}
	if !slices.Equal(traces[0], traces[1]) || slices.Equal(traces[0], traces[2]) || !bytes.Contains(traces[0], []byte(`"event":"ExecutorLost"`)) {
		t.Fatalf("traces of %d, %d and %d bytes", len(traces[0]), len(traces[1]), len(traces[2]))
	}
}
