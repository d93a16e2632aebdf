package rdd_test

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd"
)

var randomEverywhere = rdd.Define("random-everywhere", func(sc *rdd.Context, _ struct{}) (r struct {
	Seen rdd.RDD[[3]int64]
	Want [3]int64
}) {
	r.Want = [3]int64{rdd.OnDriver(sc, func() (int64, error) { return rand.Int64(), nil }), rand.Int64(), rand.Int64()}
	replayed, shared := r.Want[0], rdd.NewBroadcast(sc, r.Want[1])
	r.Seen = rdd.Map(rdd.Parallelize(sc, r.Want[2:], 1), func(own int64) [3]int64 { return [3]int64{replayed, shared.Value(), own} })
	return r
})

func TestExecutorsGetTheDriversValuesOfOnDriverBroadcastAndParallelize(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		r := randomEverywhere(sc, struct{}{})
		got(r.Seen.First(t.Context())).is(t, r.Want)
	})
}

var randomShape = rdd.Define("random-shape", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
	start := rand.Int64N(1 << 60)
	return rdd.Range(sc, start, start+1, 1)
})

func TestALineageThatDiffersOnAnExecutorFailsTheJob(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		got(randomShape(sc, struct{}{}).Collect(t.Context())).fails(t, `definition "random-shape"`, "step 0 is Range(", "OnDriver")
	})
}

var capturing = rdd.Define("capturing", func(sc *rdd.Context, _ struct{}) rdd.Pair[rdd.RDD[int64], *atomic.Int64] {
	captured := new(atomic.Int64)
	return rdd.KV(rdd.Map(rdd.Range(sc, 0, 1, 1), func(int64) int64 { return captured.Add(1) }), captured)
})

func TestCapturedStateIsNeverSharedWithTheDriver(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		r := capturing(sc, struct{}{})
		r.Value.Store(100)
		got(r.Key.First(t.Context())).is(t, 1)
		got(r.Value.Load(), nil).is(t, 100)
	})
}

var readsFlag = rdd.Define("reads-flag", func(sc *rdd.Context, _ struct{}) rdd.RDD[string] {
	return rdd.Map(rdd.Range(sc, 0, 1, 1), func(int64) string { return fmt.Sprint(os.Args[1:], *pipelines) })
})

func TestExecutorsStartWithTheDriversArguments(t *testing.T) {
	got(readsFlag(start(t, cluster), struct{}{}).First(t.Context())).is(t, fmt.Sprint(os.Args[1:], *pipelines))
}

type (
	deepArgs struct {
		Numbers map[string][]*rdd.RDD[int64]
		Table   struct{ Factor rdd.Broadcast[[]int64] }
		Counts  []rdd.Counter
		Exact   []int64
		Big     struct{ N *big.Int }
		When    time.Time
	}
	span struct {
		Start, End int64
		Partitions int
	}
)

var numbers = rdd.Define("numbers", func(sc *rdd.Context, s span) rdd.RDD[int64] { return rdd.Range(sc, s.Start, s.End, s.Partitions) })

var useDeepArgs = rdd.Define("deep-args", func(sc *rdd.Context, a deepArgs) rdd.RDD[string] {
	both := a.Numbers["x"][0].Union(numbers(sc, span{5, 6, 1}))
	return rdd.TryMap(both, func(tc tc, n int64) (string, error) {
		a.Counts[0].Add(tc, n)
		return fmt.Sprint(n*a.Table.Factor.Value()[0], a.Exact, a.Big.N, a.When), nil
	})
})

func TestArgumentsAreCopiedExactlyAndHoldHandlesAtAnyDepth(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		factor := []int64{10}
		a := deepArgs{
			Numbers: map[string][]*rdd.RDD[int64]{"x": {new(numbers(sc, span{1, 2, 1}))}}, Counts: []rdd.Counter{rdd.NewCounter(sc, "sum")},
			Exact: []int64{1<<53 + 1}, When: time.Date(2020, 1, 2, 3, 4, 5, 0, time.FixedZone("X", 3600)),
		}
		a.Table.Factor, a.Big.N = rdd.NewBroadcast(sc, factor), new(big.Int).Lsh(big.NewInt(1), 70)
		r := useDeepArgs(sc, a)
		a.Exact[0], factor[0] = 0, 0
		const rest = " [9007199254740993] 1180591620717411303424 2020-01-02 03:04:05 +0100 X"
		got(r.Collect(t.Context())).is(t, []string{"10" + rest, "50" + rest})
		got(a.Counts[0].Value(), nil).is(t, 6)
	})
}

func typeName[T any](int64) string { return fmt.Sprintf("%T", *new(T)) }

var lookalikes = rdd.Define("lookalikes", func(sc *rdd.Context, _ struct{}) rdd.RDD[string] {
	one := rdd.Range(sc, 0, 1, 1)
	all := rdd.Map(one, typeName[int]).Union(rdd.Map(one, typeName[*bool]), rdd.Map(one, typeName[*int]))
	for _, name := range []string{"a", "b"} {
		all = all.Union(rdd.Map(one, func(int64) string { return name }))
	}
	return all
})

func TestClosuresAndGenericInstancesEachRunTheirOwnCode(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		got(lookalikes(sc, struct{}{}).Collect(t.Context())).is(t, []string{"int", "*bool", "*int", "a", "b"})
	})
}

var troubled = rdd.Define("troubled", func(sc *rdd.Context, trouble string) (r struct{ count rdd.Job[int64] }) {
	switch trouble {
	case "fail":
		sc.Fail(os.ErrPermission)
		return r
	case "driver":
		rdd.OnDriver(sc, func() (int, error) { return 0, errors.New("no such table") })
	case "action":
		_, _ = rdd.Range(sc, 0, 1, 1).Count(context.Background())
	case "panic":
		panic("bad pattern")
	case "argument":
		r.count = rdd.Reduce(rdd.Range(sc, 0, 1, -1), add)
		return r
	}
	r.count = rdd.Reduce(rdd.Range(sc, 0, 4, 1), add)
	return r
})

var takesFunction = rdd.Define("takes-function", func(sc *rdd.Context, _ struct{ Keep func() }) rdd.RDD[int64] { return rdd.Range(sc, 0, 1, 1) })

func TestADefinitionsTroubleIsReportedByTheFirstAction(t *testing.T) {
	sc := start(t, sim)
	for trouble, want := range map[string]string{
		"fail":     `definition "troubled": permission denied`,
		"driver":   "no such table",
		"action":   "an action cannot run inside a definition",
		"panic":    "panic: bad pattern",
		"argument": "Range at define_test.go:",
	} {
		got(troubled(sc, trouble).count.Run(t.Context())).fails(t, want)
	}
	if _, err := troubled(sc, "fail").count.Run(t.Context()); !errors.Is(err, os.ErrPermission) {
		t.Errorf("the cause is lost in %v", err)
	}
	got(takesFunction(sc, struct{ Keep func() }{}).Count(t.Context())).fails(t, ".Keep is a func")
	got(troubled(sc, "none").count.Run(t.Context())).is(t, 6)
}

func TestAnRDDOutsideAnyDefinitionRunsOnlyOnLocal(t *testing.T) {
	build := func(sc *rdd.Context) rdd.RDD[int64] {
		return numbers(sc, span{0, 4, 2}).Filter(func(n int64) bool { return n > 1 })
	}
	got(build(start(t, local)).Collect(t.Context())).is(t, []int64{2, 3})
	got(build(start(t, sim)).Collect(t.Context())).fails(t, "Filter at define_test.go:", "outside any definition", "rdd.Define")
}

func TestALateOrRepeatedDefinePanicsWithBothSites(t *testing.T) {
	for name, other := range map[string]string{"numbers": "both define_test.go:", "late": "after Init at main_test.go:"} {
		func() {
			defer func() { got(0, fmt.Errorf("%v", recover())).fails(t, other, " define_test.go:") }()
			rdd.Define(name, func(*rdd.Context, int) int { return 0 })
		}()
	}
}

var (
	vectors = rdd.Define("vectors", func(sc *rdd.Context, _ struct{}) rdd.RDD[rdd.Pair[int64, []int64]] {
		return rdd.MapValues(byRemainder(rdd.Range(sc, 0, 6, 2), 2), func(n int64) []int64 { return []int64{n} }).Cache()
	})
	accumulating = rdd.Define("accumulating", func(_ *rdd.Context, r rdd.RDD[rdd.Pair[int64, []int64]]) []rdd.Job[[]int64] {
		addInto := func(a, b []int64) []int64 {
			b[0] += a[0]
			return b
		}
		return []rdd.Job[[]int64]{
			rdd.Reduce(rdd.Values(r), addInto), rdd.Fold(rdd.Values(r), []int64{0}, addInto), rdd.TreeAggregate(rdd.Values(r), []int64{0}, addInto, addInto),
			rdd.Reduce(rdd.Values(rdd.ReduceByKey(r, addInto)), addInto), rdd.Reduce(rdd.Values(rdd.FoldByKey(r, []int64{0}, addInto)), addInto),
		}
	})
	scribbling = rdd.Define("scribbling", func(sc *rdd.Context, r rdd.RDD[rdd.Pair[int64, []int64]]) [2]rdd.RDD[int64] {
		table := rdd.NewBroadcast(sc, map[int64]bool{})
		keep := func(int64) bool { return true }
		return [2]rdd.RDD[int64]{
			rdd.Map(rdd.Values(r), func(v []int64) int64 { v[0]++; return 0 }).Filter(keep),
			rdd.Map(rdd.Keys(r), func(k int64) int64 { table.Value()[k] = true; return 0 }).Filter(keep),
		}
	})
)

func TestReducersMayAccumulateIntoCachedRecords(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		jobs := accumulating(sc, vectors(sc, struct{}{}))
		for _, job := range append(jobs, jobs...) {
			got(job.Run(t.Context())).is(t, []int64{15})
		}
	})
}

func TestTheSimulatorNamesTheStepThatChangesSharedData(t *testing.T) {
	sc := start(t, sim)
	cached := vectors(sc, struct{}{})
	got(cached.Count(t.Context())).ok(t)
	scribblers := scribbling(sc, cached)
	got(scribblers[1].Count(t.Context())).fails(t, "failed: Map at define_test.go:", "changed the broadcast made at define_test.go:")
	got(scribblers[0].Count(t.Context())).fails(t, "failed: Map at define_test.go:", "changed a cached record of MapValues at define_test.go:")
}

func TestAZeroValueIsNeverShared(t *testing.T) {
	sc := start(t, local)
	zero := map[int64]int64{}
	note := func(m map[int64]int64, n int64) map[int64]int64 { m[n]++; return m }
	merge := func(a, b map[int64]int64) map[int64]int64 {
		for n, times := range b {
			a[n] += times
		}
		return a
	}
	r := rdd.Range(sc, 0, 4, 2)
	got(rdd.Values(rdd.SortByKey(rdd.AggregateByKey(byRemainder(r, 2), zero, note, merge))).Collect(t.Context())).
		is(t, []map[int64]int64{{0: 1, 2: 1}, {1: 1, 3: 1}})
	got(rdd.Aggregate(r, zero, note, merge).Run(t.Context())).is(t, map[int64]int64{0: 1, 1: 1, 2: 1, 3: 1})
	got(zero, nil).is(t, nil)
}

type twoInputs struct{ A, B rdd.RDD[int64] }

var evenOfEach = rdd.Define("even-of-each", func(_ *rdd.Context, in twoInputs) twoInputs {
	isEven := func(n int64) bool { return n%2 == 0 }
	return twoInputs{in.A.Filter(isEven), in.B.Filter(isEven)}
})

var fiveOrFailure = rdd.Define("five-or-failure", func(sc *rdd.Context, fails bool) rdd.RDD[int64] {
	if fails {
		sc.Fail(os.ErrPermission)
	}
	return rdd.Range(sc, 0, 5, 2)
})

func TestAFailedArgumentFailsOnlyWhatIsMadeOfIt(t *testing.T) {
	sc := start(t, sim)
	out := evenOfEach(sc, twoInputs{fiveOrFailure(sc, true), fiveOrFailure(sc, false)})
	got(out.A.Collect(t.Context())).fails(t, "permission denied")
	got(out.B.Collect(t.Context())).is(t, []int64{0, 2, 4})
}

func zeroOnDriver[T any](sc *rdd.Context) {
	rdd.OnDriver(sc, func() (zero T, _ error) { return zero, nil })
}

// changesType asks for a shorter value on an executor than it has on the driver.
var changesType = rdd.Define("changes-type", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
	isDriver := false
	rdd.OnDriver(sc, func() (bool, error) { isDriver = true; return true, nil })
	if isDriver {
		zeroOnDriver[[2]int64](sc)
	} else {
		zeroOnDriver[int64](sc)
	}
	return rdd.Range(sc, 0, 1, 1)
})

func TestAValueOfOnDriverThatIsNotReadToItsEndFailsTheJob(t *testing.T) {
	got(changesType(start(t, sim), struct{}{}).Collect(t.Context())).fails(t, "OnDriver at define_test.go", "encoded data is damaged")
}
