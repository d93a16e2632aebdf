package rdd_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vonk/vonk/rdd"
)

type highest struct{ N int64 }

func (h highest) Merge(other highest) highest { return highest{max(h.N, other.N)} }

type everyJob struct {
	ByKey, ByValue             rdd.Job[map[int64]int64]
	Least, Top, Lookup, Chosen rdd.Job[[]int64]
	Sample, Resample           rdd.Job[[]int64]
	Reduce, Fold               rdd.Job[int64]
	Aggregate, Tree            rdd.Job[string]
	Stats                      rdd.Job[rdd.Statistics]
	Foreach, ForeachPartition  rdd.Job[struct{}]
	Sum                        rdd.Counter
	Highest                    rdd.Accumulator[highest]
	Shuffled                   rdd.RDD[rdd.Pair[int64, int64]]
}

var everyJobOn = rdd.Define("every-job", func(sc *rdd.Context, r rdd.RDD[int64]) everyJob {
	write := func(s string, n int64) string { return s + fmt.Sprint(n) }
	concat := func(a, b string) string { return a + b }
	sum, most := rdd.NewCounter(sc, "sum"), rdd.NewAccumulator[highest](sc, "highest")
	shuffled := rdd.PartitionBy(byRemainder(r, 3), rdd.CustomPartitioner(4, func(key int64) int { return int(key) }))
	return everyJob{
		ByKey: rdd.CountByKey(shuffled), ByValue: rdd.CountByValue(rdd.Keys(shuffled)),
		Least: rdd.TakeOrdered(r, 2, cmp.Compare), Top: rdd.Top(r, 2, cmp.Compare),
		Lookup: rdd.Lookup(rdd.PartitionBy(shuffled, rdd.HashPartitioner[int64](5)), 1),
		Chosen: rdd.RunJob(r, []int{6, 2}, func(tc tc, _ iter.Seq[int64]) (int64, error) { return int64(tc.Partition()), nil }),
		Sample: rdd.TakeSample(r, 20, 1), Resample: rdd.TakeSampleWithReplacement(r, 200, 1),
		Reduce: rdd.Reduce(r, add), Fold: rdd.Fold(r, 0, add),
		Aggregate: rdd.Aggregate(r, "", write, concat), Tree: rdd.TreeAggregate(r, "", write, concat), Stats: rdd.Stats(r),
		Foreach:          rdd.Foreach(r, func(tc tc, n int64) error { sum.Add(tc, n); return nil }),
		ForeachPartition: rdd.ForeachPartition(r, func(tc tc, all iter.Seq[int64]) error { most.Add(tc, highest{total(all)}); return nil }),
		Sum:              sum, Highest: most, Shuffled: shuffled,
	}
})

func TestEachActionRunsOnEveryMaster(t *testing.T) {
	digits := []int64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		ctx, r := t.Context(), numbers(sc, span{0, 10, 13})
		j := everyJobOn(sc, r)
		got(r.Collect(ctx)).is(t, digits)
		got(r.Count(ctx)).is(t, 10)
		got(r.First(ctx)).is(t, 0)
		got(r.Take(ctx, 7)).is(t, digits[:7])
		var streamed []int64
		for n, err := range r.All(ctx) {
			streamed = append(streamed, got(n, err).ok(t))
		}
		got(streamed, nil).is(t, digits)
		got(j.Shuffled.ShuffleSizes(ctx)).is(t, []int64{8, 6, 6, 0})
		got(j.ByKey.Run(ctx)).is(t, map[int64]int64{0: 4, 1: 3, 2: 3})
		got(j.ByValue.Run(ctx)).is(t, map[int64]int64{0: 4, 1: 3, 2: 3})
		got(j.Least.Run(ctx)).is(t, []int64{0, 1})
		got(j.Top.Run(ctx)).is(t, []int64{9, 8})
		got(j.Lookup.Run(ctx)).is(t, []int64{1, 4, 7})
		got(j.Chosen.Run(ctx)).is(t, []int64{6, 2})
		got(slices.Sorted(slices.Values(got(j.Sample.Run(ctx)).ok(t))), nil).is(t, digits)
		got(slices.Compact(slices.Sorted(slices.Values(got(j.Resample.Run(ctx)).ok(t)))), nil).is(t, digits)
		got(j.Reduce.Run(ctx)).is(t, 45)
		got(j.Fold.Run(ctx)).is(t, 45)
		got(j.Aggregate.Run(ctx)).is(t, "0123456789")
		got(j.Tree.Run(ctx)).is(t, "0123456789")
		got(j.Stats.Run(ctx)).is(t, rdd.Statistics{Count: 10, Sum: 45, Mean: 4.5, Max: 9, SquaredDeviations: 82.5})
		got(j.Foreach.Run(ctx)).ok(t)
		got(j.ForeachPartition.Run(ctx)).ok(t)
		got([]int64{j.Sum.Value(), j.Highest.Value().N}, nil).is(t, []int64{45, 9})
	})
}

var everySource = rdd.Define("every-source", func(sc *rdd.Context, dir string) rdd.RDD[string] {
	own := rdd.FromSource(sc, rdd.Source[string, string]{
		Partitions: func(context.Context) ([]string, error) { return []string{"x", "y"}, nil },
		Hosts:      func(string) []string { return []string{"127.0.0.1", "executor/1"} },
		Read:       func(_ tc, name string, emit func(string) bool) error { emit(name); return nil },
	})
	parsed := rdd.ParseTextFile(sc, dir, func(line string) (string, error) { return strings.ToUpper(line), nil }, rdd.MinPartitions(3))
	return rdd.TextFile(sc, dir).Union(rdd.Values(rdd.WholeTextFiles(sc, dir)), parsed, own)
})

func TestEachSourceRunsOnEveryMasterAndIsListedByTheFirstAction(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		dir := filepath.Join(t.TempDir(), "in")
		r := everySource(sc, dir)
		got(r.Count(t.Context())).fails(t, "TextFile at actions_test.go:", "no such file")
		got(0, errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "f"), []byte("a\r\nb"), 0o600))).ok(t)
		got(r.Collect(t.Context())).is(t, []string{"a", "b", "a\r\nb", "A", "B", "x", "y"})
	})
}

func TestTakeScansFewPartitionsFirst(t *testing.T) {
	sc := start(t, local)
	history := record(sc)
	got(rdd.Range(sc, 0, 1000, 100).Take(t.Context(), 12)).ok(t)
	got(history.take().tasks, nil).is(t, 4)
}

func TestEmptyInputs(t *testing.T) {
	ctx, empty := t.Context(), rdd.Range(start(t, local), 5, -5, 2)
	for _, o := range []outcome[int64]{got(empty.First(ctx)), got(rdd.Reduce(empty, add).Run(ctx))} {
		if !errors.Is(o.err, rdd.ErrEmpty) {
			t.Errorf("got %v", o)
		}
	}
	got(rdd.TakeSampleWithReplacement(empty, 3, 1).Run(ctx)).is(t, nil)
	got(rdd.Sort(empty).Collect(ctx)).is(t, nil)
}

func TestSamplesAreFair(t *testing.T) {
	ctx, r := t.Context(), rdd.Range(start(t, local), 0, 20_000, 7)
	near := func(what string, got, want float64) {
		if math.Abs(got/want-1) > 0.05 {
			t.Errorf("%s: %v, not about %v", what, got, want)
		}
	}
	near("Sample", float64(got(r.Sample(0.3, 1).Count(ctx)).ok(t)), 6000)
	near("SampleWithReplacement", float64(got(r.SampleWithReplacement(2.5, 1).Count(ctx)).ok(t)), 50_000)
	near("RandomSplit", float64(got(r.RandomSplit([]float64{1, 3}, 1)[1].Count(ctx)).ok(t)), 15_000)
	uneven := r.Filter(func(n int64) bool { return n < 3000 })
	near("TakeSample", float64(sumOf(got(rdd.TakeSample(uneven, 1000, 1).Run(ctx)).ok(t))), 1500*1000)
}

func explode(n int64) int64 {
	if n == 7 {
		panic("seven is too many")
	}
	return n
}

func TestAPanicFailsTheJobWithTheUsersFramesAndTheContextLives(t *testing.T) {
	r := rdd.Range(start(t, local), 0, 8, 4)
	failure := got(rdd.Distinct(rdd.Map(r, explode)).Count(t.Context()))
	failure.fails(t, "stage 0 (Distinct at actions_test.go:", "partition 3 failed", "panic: seven is too many", "rdd_test.explode\n", "actions_test.go:")
	if text := failure.err.Error(); strings.Contains(text, "narrow.go") || strings.Contains(text, "runtime") {
		t.Errorf("the engine's frames are in %s", text)
	}
	got(rdd.Map(r, func(int64) int { runtime.Goexit(); return 0 }).Count(t.Context())).fails(t, "Goexit")
	got(rdd.Reduce(rdd.Range(start(t, local), 3, 5, 2), func(a, b int64) int64 { return explode(a + b) }).Run(t.Context())).fails(t, "panic on the driver")
	got(r.Count(t.Context())).is(t, 8)
}

func TestBadArgumentsAndTypesAreRefusedBeforeAnyTask(t *testing.T) {
	type secretive struct{ hidden int }
	sc := start(t, local)
	ctx, r, history := t.Context(), rdd.Range(sc, 0, 4, 2), record(sc)
	secrets := rdd.Map(r, func(int64) secretive { return secretive{hidden: 1} })
	for want, o := range map[string]outcome[int64]{
		"Map at actions_test.go":  got(rdd.Map[int64, int](r, nil).Count(ctx)),
		"from 1 to":               got(r.Repartition(0).Count(ctx)),
		"from 0 to 1, not NaN":    got(r.Sample(math.NaN(), 1).Count(ctx)),
		"only for sorts":          got(rdd.Distinct(r, rdd.Descending()).Count(ctx)),
		"have 2 and 1 partitions": got(rdd.Zip(r, r.Coalesce(1)).Count(ctx)),
		".hidden is unexported":   got(secrets.Repartition(2).Count(ctx)),
		"Cache at actions_test":   got(secrets.Cache().Count(ctx)),
		"cannot be a key":         got(rdd.Distinct(rdd.Map(r, func(n int64) *int64 { return &n })).Count(ctx)),
		"zero value":              got(r.Union(rdd.RDD[int64]{}).Count(ctx)),
		"different contexts":      got(r.Union(rdd.Range(start(t, local), 0, 1, 1)).Count(ctx)),
	} {
		o.fails(t, want)
	}
	got(secrets.Collect(ctx)).fails(t, ".hidden is unexported")
	got(rdd.RunJob(r, []int{2}, func(tc, iter.Seq[int64]) (int, error) { return 0, nil }).Run(ctx)).fails(t, "no partition 2")
	got(history.take().tasks, nil).is(t, 0)
}

func TestBadDataFailsWithItsCause(t *testing.T) {
	sc := start(t, local)
	ctx, r := t.Context(), rdd.Range(sc, 0, 4, 2)
	got(rdd.Distinct(rdd.Map(r, func(int64) float64 { return math.NaN() })).Count(ctx)).fails(t, "a key is NaN")
	plain, nan := rdd.KeyBy(r, func(int64) float64 { return 1 }), rdd.KeyBy(r, func(int64) float64 { return math.NaN() })
	got(rdd.BroadcastJoin(plain, nan).Count(ctx)).fails(t, "a key is NaN")
	got(rdd.BroadcastJoin(nan, plain).Count(ctx)).fails(t, "a key is NaN")
	got(rdd.Zip(r, rdd.Range(sc, 0, 5, 2)).Count(ctx)).fails(t, "different numbers of records")
	got(rdd.PartitionBy(byRemainder(r, 9), rdd.CustomPartitioner(3, func(k int64) int { return int(k) })).Count(ctx)).fails(t, "the key 3 in partition 3")
	got(rdd.Pipe(r, "sh", "-c", "echo no such luck >&2; exit 3").Count(ctx)).fails(t, "exit status 3: no such luck")
	got(rdd.Range(start(t, local, "driver.maxResultSize", "1k"), 0, math.MaxInt64, 2).Collect(ctx)).fails(t, "driver.maxResultSize")
}

func TestAnActionInsideATaskIsAnErrorNotADeadlock(t *testing.T) {
	r := rdd.Range(start(t, "local[1]"), 0, 1, 1)
	nested := rdd.TryMap(r, func(tc, int64) (int64, error) { return r.Count(t.Context()) })
	got(nested.Count(t.Context())).fails(t, "an action cannot run inside a definition or a task")
}

func TestPipeStreamsBothWaysAndStopsWhenEitherSideHasEnough(t *testing.T) {
	sc := start(t, local)
	got(rdd.Pipe(rdd.Range(sc, 0, 100_000, 1), "cat").Count(t.Context())).is(t, 100_000)
	endless := rdd.Range(sc, 0, math.MaxInt64, 1)
	got(rdd.Pipe(endless, "head", "-n", "2").Collect(t.Context())).is(t, []string{"0", "1"})
	got(rdd.Pipe(endless, "cat").Take(t.Context(), 2)).is(t, []string{"0", "1"})
}

// endless returns a job that never ends, and a channel that closes when it runs.
func endless(sc *rdd.Context) (rdd.RDD[int64], <-chan struct{}) {
	running := make(chan struct{})
	announce := sync.OnceFunc(func() { close(running) })
	return rdd.Range(sc, 0, math.MaxInt64, 8).Filter(func(int64) bool { announce(); return false }), running
}

func TestCancellingFreesTheCoresAndRemovesTheOutput(t *testing.T) {
	sc, out := start(t, local), filepath.Join(t.TempDir(), "out")
	r, running := endless(sc)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-running; cancel() }()
	if err := r.SaveAsTextFile(ctx, out); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	got(os.Stat(out)).fails(t, "no such file")
	got(rdd.Range(sc, 0, 3, 3).Count(t.Context())).is(t, 3)
}

func TestStopEndsRunningAndLaterActions(t *testing.T) {
	sc := start(t, local)
	r, running := endless(sc)
	var stoppers sync.WaitGroup
	for range 3 {
		stoppers.Go(func() {
			<-running
			if err := sc.Stop(); err != nil {
				t.Error(err)
			}
		})
	}
	for range 2 {
		if _, err := r.Count(t.Context()); !errors.Is(err, rdd.ErrStopped) {
			t.Fatalf("got %v", err)
		}
	}
	stoppers.Wait()
}

func TestJobsRunConcurrentlyAndShareTheirStages(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		shared := countedSums(sc, 100).Sums
		var jobs sync.WaitGroup
		for i := range int64(16) {
			jobs.Go(func() {
				sums, err := shared.Collect(t.Context())
				n, ownErr := numbers(sc, span{0, i, 3}).Count(t.Context())
				if err != nil || ownErr != nil || n != i || !slices.Equal(sums, sumsOfHundred) {
					t.Errorf("job %d: %v, %d, %v, %v", i, sums, n, err, ownErr)
				}
			})
		}
		jobs.Wait()
	})
}
