package rdd_test

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd"
)

func TestOneHugeKeyStaysWithinTheBudget(t *testing.T) {
	const budget = 256 << 10
	sc := start(t, "local[2]", "executor.memory", fmt.Sprint(budget, "b"))
	ctx, n, history := t.Context(), int64(*hugeKey), record(sc)
	skewed := rdd.KeyBy(rdd.Range(sc, 0, n+50, 3), func(i int64) int64 { return max(i-n+1, 0) })
	one := byRemainder(rdd.Range(sc, 0, 1, 1), 1)
	sums := rdd.MapGroups(skewed, func(_ tc, key int64, values iter.Seq[int64], emit func(rdd.Pair[int64, int64]) bool) error {
		emit(rdd.KV(key, total(values)))
		return nil
	})
	got(rdd.Lookup(sums, 0).Run(ctx)).is(t, []int64{n * (n - 1) / 2})
	got(rdd.Lookup(rdd.ReduceByKey(skewed, add), 0).Run(ctx)).is(t, []int64{n * (n - 1) / 2})
	got(rdd.Join(skewed, one).Count(ctx)).is(t, n)
	got(rdd.Join(one, skewed).Count(ctx)).is(t, n)
	if h := history.take(); h.spilled == 0 || h.peakMemory > budget {
		t.Fatalf("got %+v", h)
	}
}

func partitionSizes[T any](t *testing.T, r rdd.RDD[T]) []int {
	return got(rdd.Map(rdd.Glom(r), func(all []T) int { return len(all) }).Collect(t.Context())).ok(t)
}

func TestSortsAreStableAndBalancedWhereTheKeysAllow(t *testing.T) {
	sc := start(t, local, "executor.memory", "16k")
	for name, key := range map[string]func(int64) float64{
		"spread":       func(i int64) float64 { return float64(i*7919%10_000 - 5000) },
		"skewed":       func(i int64) float64 { return -math.Exp(float64(i*7919%10_000) / 20) },
		"mostly equal": func(i int64) float64 { return float64(max(i*7919%10_000-6000, 0)) },
	} {
		r := rdd.KeyBy(rdd.Range(sc, 0, 10_000, 3), key)
		want := got(r.Collect(t.Context())).ok(t)
		slices.SortStableFunc(want, func(a, b rdd.Pair[float64, int64]) int { return cmp.Compare(a.Key, b.Key) })
		inOrder := rdd.SortByKey(r, rdd.Partitions(5))
		if !slices.Equal(got(inOrder.Collect(t.Context())).ok(t), want) {
			t.Errorf("%s: the order is wrong", name)
		}
		sizes := partitionSizes(t, inOrder)
		if name == "mostly equal" {
			sizes = sizes[1:]
		}
		if slices.Max(sizes) > 3*slices.Min(sizes)/2 {
			t.Errorf("%s: partitions of %v", name, sizes)
		}
	}
	odd := []float64{math.Inf(1), 0, -1, math.NaN(), math.Inf(-1), 1e-300}
	got(fmt.Sprint(got(rdd.Sort(rdd.Parallelize(sc, odd, 2), rdd.Descending()).Collect(t.Context())).ok(t)), nil).is(t, "[+Inf 1e-300 0 -1 -Inf NaN]")
	words := []string{"", "a", "a\x00", "abcdefgh", "abcdefgha", "abcdefghb", "\xff"}
	got(rdd.Sort(rdd.Parallelize(sc, words, 2).Repartition(3)).Collect(t.Context())).is(t, words)
}

type mixedKey struct {
	Name string
	X    float64
}

var equalKeys = rdd.Define("equal-keys", func(sc *rdd.Context, _ struct{}) rdd.RDD[mixedKey] {
	return rdd.Distinct(rdd.Map(rdd.Range(sc, 0, 800, 8), func(i int64) mixedKey {
		return mixedKey{fmt.Sprint(i % 25), math.Copysign(0, float64(i%2)-0.5)}
	}))
})

func TestEqualKeysMeetWhicheverProcessHashesThem(t *testing.T) {
	want := partitionSizes(t, equalKeys(start(t, local), struct{}{}))
	sc := start(t, cluster)
	sizes := got(equalKeys(sc, struct{}{}).ShuffleSizes(t.Context())).ok(t)
	got(equalKeys(sc, struct{}{}).Count(t.Context())).is(t, 25)
	for i := range want {
		if (want[i] == 0) != (sizes[i] == 0) {
			t.Fatalf("keys %v locally, and bytes %v on the cluster", want, sizes)
		}
	}
}

func TestInputsThatAreInPlaceAreNotShuffledAgain(t *testing.T) {
	sc := start(t, local)
	ctx, history := t.Context(), record(sc)
	sums := rdd.ReduceByKey(byRemainder(rdd.Range(sc, 0, 100, 4), 10), add)
	got(sums.Count(ctx)).is(t, 10)
	got(history.take().stages, nil).is(t, 2)

	negated := rdd.MapValues(sums, func(n int64) int64 { return -n }).Filter(func(p rdd.Pair[int64, int64]) bool { return p.Key > 1 })
	got(rdd.GroupByKey(rdd.Join(sums, negated)).Count(ctx)).is(t, 8)
	got(history.take().stages, nil).is(t, 1)

	got(rdd.Join(sums, byRemainder(rdd.Range(sc, 0, 5, 2), 10)).Count(ctx)).is(t, 5)
	got(history.take().stages, nil).is(t, 2)

	got(rdd.Reduce(rdd.Values(rdd.ReduceByKey(sums.Union(negated), add)), add).Run(ctx)).is(t, 450+460)
	got(history.take().stages, nil).is(t, 1)

	got(rdd.Lookup(sums, 3).Run(ctx)).is(t, []int64{480})
	got(history.take().tasks, nil).is(t, 1)
}

func computations(sc *rdd.Context, n int64) (rdd.RDD[int64], *atomic.Int64) {
	computed := new(atomic.Int64)
	return rdd.Range(sc, 0, n, 10).Filter(func(int64) bool { return computed.Add(1) > 0 }), computed
}

func TestPersistedPartitionsAreComputedOnceUntilDroppedOrEvicted(t *testing.T) {
	const n = 10_000 // of which half fit in memory
	for level, recomputes := range map[rdd.StorageLevel]bool{rdd.MemoryOnly: true, rdd.DiskOnly: false, rdd.MemoryAndDisk: false} {
		sc := start(t, "local[1]", "executor.memory", "72k")
		r, computed := computations(sc, n)
		scan := func() int64 {
			got(rdd.Reduce(r, add).Run(t.Context())).is(t, n*(n-1)/2)
			return computed.Swap(0)
		}
		r.Persist(level)
		first, second := scan(), scan()
		rival, _ := computations(sc, n)
		got(rival.Cache().Count(t.Context())).ok(t)
		evicted := scan()
		r.Unpersist()
		if last := scan(); first != n || last != n || (second > 0) != recomputes || second == n || (evicted == n) != recomputes {
			t.Errorf("level %d: computed %d, %d, %d after eviction, and %d after Unpersist", level, first, second, evicted, last)
		}
	}
}

var computedBy = rdd.Define("computed-by", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
	return rdd.TryMap(rdd.Range(sc, 0, 20, 20), func(tc tc, _ int64) (int64, error) { return tc.ID(), nil })
})

func TestTasksGoToWhereTheirPartitionIsCached(t *testing.T) {
	sc := start(t, sim)
	r := computedBy(sc, struct{}{}).Cache()
	first := got(r.Collect(t.Context())).ok(t)
	for range 3 {
		got(r.Collect(t.Context())).is(t, first)
	}
	kill(sc, 0)
	if after := got(r.Collect(t.Context())).ok(t); slices.Equal(after, first) || !slices.ContainsFunc(after, func(id int64) bool { return slices.Contains(first, id) }) {
		t.Fatalf("computed by %v, and after a loss by %v", first, after)
	}
}

var nextRound = rdd.Define("next-round", func(_ *rdd.Context, r rdd.RDD[int64]) rdd.RDD[int64] {
	return rdd.Map(r.Repartition(2), func(n int64) int64 { return n + 1 })
})

func TestTwoThousandChainedShufflesCostEachRoundTheSame(t *testing.T) {
	sc := start(t, local)
	r, history := numbers(sc, span{0, 1, 2}), record(sc)
	for range 2000 {
		r = nextRound(sc, r)
	}
	got(r.Collect(t.Context())).is(t, []int64{2000})
	got(history.take().stages, nil).is(t, 2001)
	r = nextRound(sc, r)
	got(r.Collect(t.Context())).is(t, []int64{2001})
	got(history.take().stages, nil).is(t, 2)
}

func TestLongAndSelfSharingLineagesStayLinear(t *testing.T) {
	r := rdd.Range(start(t, local), 0, 1, 1)
	for range 1000 {
		r = rdd.Map(r, func(n int64) int64 { return n + 1 })
	}
	for range 40 {
		r = rdd.Keys(rdd.Zip(r.Cache(), r))
		got(r.Count(t.Context())).is(t, 1)
	}
	got(r.First(t.Context())).is(t, 1000)
	got(strings.Count(r.Lineage(), "\n"), nil).is(t, 1081)
}

// collectUntil runs the collector until at most that many files match.
func collectUntil(t *testing.T, pattern string, most int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); len(got(filepath.Glob(pattern)).ok(t)) > most; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatalf("still there: %v", got(filepath.Glob(pattern)).ok(t))
		}
	}
}

var scaled = rdd.Define("scaled", func(sc *rdd.Context, r rdd.RDD[int64]) rdd.RDD[int64] {
	table := rdd.NewBroadcast(sc, make([]int64, 100_000))
	return rdd.Map(r, func(n int64) int64 { return n + table.Value()[0] }).Persist(rdd.DiskOnly)
})

func TestWhatTheProgramCannotReachIsFreedAndACheckpointLetsGoOfThePast(t *testing.T) {
	for _, master := range []string{local, cluster} {
		scratch, dir := t.TempDir(), t.TempDir()
		sc := start(t, master, "local.dir", scratch, "executor.memory", "1m")
		r := numbers(sc, span{0, 50_000, 2})
		for range 3 {
			r = scaled(sc, nextRound(sc, r))
			got(r.Count(t.Context())).is(t, 50_000)
		}
		for _, kind := range []string{"shuffle", "cache", "broadcast"} {
			if len(got(filepath.Glob(filepath.Join(scratch, "*", kind+"-*"))).ok(t)) == 0 {
				t.Fatalf("there is no %s file to free", kind)
			}
		}
		r = nextRound(sc, nextRound(sc, r).Checkpoint(dir)).Checkpoint(dir)
		got(r.Count(t.Context())).is(t, 50_000)
		collectUntil(t, filepath.Join(scratch, "*", "*"), 0)
		collectUntil(t, filepath.Join(dir, "*"), 1)
		got(strings.Count(r.Lineage(), "\n"), nil).is(t, 1)
		got(slices.Min(got(nextRound(sc, r).Collect(t.Context())).ok(t)), nil).is(t, 6)
		got(0, sc.Stop()).ok(t)
		got(os.ReadDir(dir)).is(t, nil)
	}
}
