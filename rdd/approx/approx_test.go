package approx_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/approx"
	"github.com/vonk/vonk/rdd/rddtest"
)

func TestMain(m *testing.M) {
	rdd.Init()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestDistinctCountsAreExactUpTo1024AndThenWithinTheirStatedError(t *testing.T) {
	sc := rddtest.Local(t)
	for _, n := range []int64{0, 1, 1024} {
		twice := rdd.Map(rdd.Range(sc, 0, 2*n, 3), func(i int64) string { return fmt.Sprint("user ", i%n) })
		if count := must(approx.CountDistinct(twice).Run(t.Context())); count != n {
			t.Errorf("counted %d of %d", count, n)
		}
	}
	// Consecutive integers are the hardest input for a weak hash.
	const keys = 20
	for _, n := range []int64{1025, 5000, 40_000, 100_000} {
		var squares float64
		for _, p := range must(approx.CountDistinctByKey(rdd.KeyBy(rdd.Range(sc, 0, keys*n, 3), func(i int64) int64 { return i / n })).Collect(t.Context())) {
			miss := float64(p.Value-n) / float64(n)
			if squares += miss * miss; math.Abs(miss) > 0.025 {
				t.Errorf("counted %d of %d", p.Value, n)
			}
		}
		if deviation := math.Sqrt(squares / keys); deviation == 0 || deviation > 0.011 {
			t.Errorf("at %d, the standard error is %.4f", n, deviation)
		}
	}
}

func TestQuantilesAreWithinOnePercent(t *testing.T) {
	sc, random := rddtest.Local(t), rand.New(rand.NewPCG(1, 2))
	var percentiles []float64
	for p := range 101 {
		percentiles = append(percentiles, float64(p)/100)
	}
	for name, c := range map[string]struct {
		size      int
		draw      func() float64
		tolerance float64
	}{
		"both signs":     {20_000, random.NormFloat64, 0.01},
		"many decades":   {20_000, func() float64 { return math.Exp(100 * random.NormFloat64()) }, 0.01},
		"small integers": {20_000, func() float64 { return float64(random.IntN(81) - 40) }, 0},
		"far apart":      {100, func() float64 { return math.Pow(1.1, float64(random.IntN(1000))) }, 0},
		"one value":      {1, random.Float64, 0},
		"extremes": {1000, func() float64 {
			return []float64{math.Inf(-1), -math.MaxFloat64, 0, math.SmallestNonzeroFloat64, math.MaxFloat64, math.Inf(1)}[random.IntN(6)]
		}, 0},
	} {
		values := make([]float64, c.size)
		for i := range values {
			values[i] = c.draw()
		}
		estimates := must(approx.Quantiles(rdd.Parallelize(sc, values, 5), percentiles...).Run(t.Context()))
		slices.Sort(values)
		for p, estimate := range estimates {
			want := values[max((p*c.size+99)/100, 1)-1]
			if estimate != want && (p%100 == 0 || !(math.Abs(estimate-want) <= c.tolerance*math.Abs(want))) {
				t.Errorf("%s: percentile %d is %v, want %v", name, p, estimate, want)
			}
		}
	}
}

type estimates struct {
	Count     rdd.Job[int64]
	Quantiles rdd.Job[[]float64]
	ByKey     rdd.RDD[rdd.Pair[int64, rdd.Pair[int64, []float64]]]
}

// estimating has one large key, some near the size at which a sketch begins, and many small keys.
var estimating = rdd.Define("estimating", func(sc *rdd.Context, partitions int) estimates {
	numbers := rdd.Range(sc, 0, 30_000, 3).Repartition(partitions)
	pairs := rdd.KeyBy(numbers, func(n int64) int64 {
		switch {
		case n < 10_000:
			return -1
		case n < 14_098:
			return -2 - n%4
		}
		return n % 4000
	})
	byKey := rdd.Join(approx.CountDistinctByKey(pairs), approx.QuantilesByKey(pairs, []float64{0.5, 0.95}))
	return estimates{approx.CountDistinct(numbers), approx.Quantiles(numbers, 0.5, 0.95), rdd.SortByKey(byKey)}
})

func estimateAll(ctx context.Context, sc *rdd.Context, partitions int) ([]any, error) {
	e := estimating(sc, partitions)
	count, countErr := e.Count.Run(ctx)
	quantiles, quantilesErr := e.Quantiles.Run(ctx)
	byKey, err := e.ByKey.Collect(ctx)
	return []any{count, quantiles, byKey}, errors.Join(countErr, quantilesErr, err)
}

func TestEstimatesAreTheSameOnEveryMasterAndAfterSpillsAndFaults(t *testing.T) {
	want := rddtest.Explore(t, 4, func(ctx context.Context, sc *rdd.Context) ([]any, error) { return estimateAll(ctx, sc, 4) })
	spilling := rddtest.Sim(t, rdd.Set("executor.memory", "256k"))
	for partitions, sc := range map[int]*rdd.Context{1: rddtest.Local(t), 7: rddtest.Cluster(t), 2: spilling} {
		if all := must(estimateAll(t.Context(), sc, partitions)); !reflect.DeepEqual(all, want) {
			t.Errorf("with %d partitions, the estimates differ: %v and %v", partitions, all[:2], want[:2])
		}
	}
	if !slices.ContainsFunc(rddtest.Events(t, spilling, "TaskEnd"), func(e rddtest.Event) bool { return strings.Contains(e.Fields["metrics"], "spillBytes") }) {
		t.Error("nothing was spilled")
	}
}

func TestASketchStaysSmall(t *testing.T) {
	pairs := rdd.KeyBy(rdd.Range(rddtest.Local(t), 1, 1_000_000, 1), func(int64) string { return "all" })
	for limit, sizes := range map[int64][]int64{
		17 << 10:    must(approx.CountDistinctByKey(pairs).ShuffleSizes(t.Context())),
		6 * 4 << 10: must(approx.QuantilesByKey(pairs, []float64{0.5}).ShuffleSizes(t.Context())),
	} {
		if sizes[0] == 0 || sizes[0] > limit {
			t.Errorf("a sketch takes %v bytes, want up to %d", sizes, limit)
		}
	}
}

func TestBadInputIsRefusedByName(t *testing.T) {
	sc := rddtest.Local(t, rdd.Master("local[2,4]"))
	quantiles := func(values []float64, fractions ...float64) error {
		_, err := approx.Quantiles(rdd.Parallelize(sc, values, 1), fractions...).Run(t.Context())
		return err
	}
	_, pointers := approx.CountDistinct(rdd.Parallelize(sc, []*int{nil}, 1)).Run(t.Context())
	_, nan := approx.CountDistinct(rdd.Parallelize(sc, []float64{math.NaN()}, 1)).Run(t.Context())
	for text, err := range map[string]error{
		"not 95":                        quantiles([]float64{1}, 95),
		"not NaN":                       quantiles([]float64{1}, math.NaN()),
		"at least one fraction":         quantiles([]float64{1}),
		"failed: panic: a value is NaN": quantiles([]float64{1, math.NaN()}, 0.5),
		"cannot be a key":               pointers,
		"a key is NaN":                  nan,
	} {
		if message := fmt.Sprint(err); !strings.Contains(message, text) || !strings.Contains(message, "approx.") {
			t.Errorf("got %v, want %q", err, text)
		}
	}
	if err := quantiles(nil, 0.5); !errors.Is(err, rdd.ErrEmpty) {
		t.Errorf("of no records: %v", err)
	}
}
