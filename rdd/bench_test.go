package rdd_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/vonk/vonk/executor/memory"
	"github.com/vonk/vonk/rdd"
)

const benchCluster = "local-cluster[2,1,2048]"

// measure times one action on a context whose executors have started. Unless the
// benchmark says otherwise, an operation is a record.
func measure[T any](b *testing.B, master string, build func(sc *rdd.Context, n int64) rdd.RDD[T]) {
	defer memory.SteerCollector(1 << 30)() // as Main does
	sc := start(b, master, "scheduler.minRegisteredResourcesRatio", "1")
	got(build(sc, 100).Count(b.Context())).ok(b)
	b.ReportAllocs()
	b.ResetTimer()
	got(build(sc, int64(b.N)).Count(b.Context())).ok(b)
	b.StopTimer()
}

func BenchmarkNarrowSteps(b *testing.B) {
	measure(b, "local[1]", func(sc *rdd.Context, n int64) rdd.RDD[rdd.Pair[int64, int64]] {
		tripled := rdd.Map(rdd.Range(sc, 0, n, 1), func(n int64) int64 { return 3 * n })
		return byRemainder(tripled.Filter(func(n int64) bool { return n%2 == 0 }), 100)
	})
}

// scattered has about a million different keys, in no order.
func scattered(sc *rdd.Context, n int64) rdd.RDD[rdd.Pair[int64, int64]] {
	return rdd.KeyBy(rdd.Range(sc, 0, n, 1), func(n int64) int64 { return n * 7_654_321 % 1_000_003 })
}

func BenchmarkReduceByKey(b *testing.B) {
	measure(b, "local[1]", func(sc *rdd.Context, n int64) rdd.RDD[rdd.Pair[int64, int64]] {
		return rdd.ReduceByKey(scattered(sc, n), add)
	})
}

func BenchmarkSortByKey(b *testing.B) {
	measure(b, "local[1]", func(sc *rdd.Context, n int64) rdd.RDD[rdd.Pair[int64, int64]] { return rdd.SortByKey(scattered(sc, n)) })
}

func BenchmarkJoin(b *testing.B) {
	measure(b, "local[1]", func(sc *rdd.Context, n int64) rdd.RDD[rdd.Pair[int64, rdd.Pair[int64, int64]]] {
		return rdd.Join(scattered(sc, n), scattered(sc, min(n, 1_000_000)))
	})
}

type (
	benchAddress struct {
		Street, City string
		Zip          int32
	}
	benchOrder struct {
		ID       int64
		Customer string
		Tags     []string
		Prices   []float64
		Ship     benchAddress
	}
)

// BenchmarkShuffle counts the bytes of the strings and numbers in each record, which
// are 100 in both.
func BenchmarkShuffle(b *testing.B) {
	text := strings.Repeat("x", 100)
	order := benchOrder{1 << 40, text[:16], []string{text[:8], text[:8]}, []float64{1, 2, 3}, benchAddress{text[:20], text[:12], 1234}}
	b.Run("string", func(b *testing.B) { benchmarkShuffle(b, text) })
	b.Run("struct", func(b *testing.B) { benchmarkShuffle(b, order) })
}

func benchmarkShuffle[T any](b *testing.B, record T) {
	b.SetBytes(100)
	measure(b, "local[1]", func(sc *rdd.Context, n int64) rdd.RDD[T] {
		return rdd.Map(rdd.Range(sc, 0, n, 4), func(int64) T { return record }).Repartition(4)
	})
}

var emptyTasks = rdd.Define("empty-tasks", func(sc *rdd.Context, n int64) rdd.RDD[int64] { return rdd.Range(sc, 0, 0, int(n)) })

// BenchmarkEmptyTasks has a task as its operation.
func BenchmarkEmptyTasks(b *testing.B) {
	for _, master := range []string{"local[2]", benchCluster} {
		b.Run(master, func(b *testing.B) { measure(b, master, emptyTasks) })
	}
}

var twoStages = rdd.Define("two-stages", func(sc *rdd.Context, n int64) rdd.RDD[rdd.Pair[string, int64]] {
	return rdd.ReduceByKey(rdd.KeyBy(rdd.Range(sc, 0, n, 2), func(n int64) string { return strconv.FormatInt(n%10, 10) }), add)
})

// BenchmarkTwoStageJob has a whole job as its operation, with the call of its definition.
func BenchmarkTwoStageJob(b *testing.B) {
	for _, master := range []string{"local[2]", benchCluster} {
		b.Run(master, func(b *testing.B) {
			sc := start(b, master, "scheduler.minRegisteredResourcesRatio", "1")
			got(twoStages(sc, 100).Collect(b.Context())).ok(b)
			for b.Loop() {
				got(twoStages(sc, 100).Collect(b.Context())).ok(b)
			}
		})
	}
}
