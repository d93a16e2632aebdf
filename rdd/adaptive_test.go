package rdd_test

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd"
)

const (
	adaptiveEnabled = "adaptive.enabled"
	maxBroadcast    = "adaptive.autoBroadcastJoinThreshold"
	heavyKey        = 77
)

func startAdaptive(t *testing.T, master string, settings ...string) *rdd.Context {
	return start(t, master, append([]string{adaptiveEnabled, "true", "debug.checkReadOnly", "false"}, settings...)...)
}

// table has the rows (n%Keys, n). With HeavyEvery, one row in so many has the heavy key instead.
type table struct {
	Rows, Keys, HeavyEvery int64
	Partitions             int
	// Below, if set, filters the rows by their value.
	Below int64
}

var tableRows = rdd.Define("table-rows", func(sc *rdd.Context, t table) numberPairs {
	r := rdd.KeyBy(rdd.Range(sc, 0, t.Rows, t.Partitions), func(n int64) int64 {
		if t.HeavyEvery > 0 && n%t.HeavyEvery == 0 {
			return heavyKey
		}
		return n % t.Keys
	})
	if t.Below > 0 {
		return r.Filter(func(p numberPair) bool { return p.Value < t.Below })
	}
	return r
})

type keyedStep struct {
	Op          string
	Left, Right numberPairs
	Partitions  int
}

var applyKeyed = rdd.Define("apply-keyed", func(_ *rdd.Context, s keyedStep) numberPairs {
	var opts []rdd.ShuffleOption
	if s.Partitions > 0 {
		opts = append(opts, rdd.Partitions(s.Partitions))
	}
	switch s.Op {
	case "Join":
		return rdd.MapValues(rdd.Join(s.Left, s.Right, opts...), func(p numberPair) int64 { return p.Key + p.Value })
	case "FullJoin":
		return rdd.MapValues(rdd.FullJoin(s.Left, s.Right, opts...), func(p rdd.Pair[rdd.Optional[int64], rdd.Optional[int64]]) int64 { return p.Key.Value + p.Value.Value })
	case "SortByKey":
		return rdd.SortByKey(s.Left, opts...)
	case "GroupByKey":
		return rdd.MapValues(rdd.GroupByKey(s.Left, opts...), sumOf)
	case "PartitionBy":
		return rdd.PartitionBy(s.Left, rdd.HashPartitioner[int64](s.Partitions))
	case "Map":
		return rdd.Map(s.Left, func(p numberPair) numberPair { return p })
	default:
		return rdd.ReduceByKey(s.Left, add, opts...)
	}
})

var valuesOfKey = rdd.Define("values-of-key", func(_ *rdd.Context, s keyedStep) rdd.Job[[]int64] { return rdd.Lookup(s.Left, int64(s.Partitions)) })

func kindsOf(decisions <-chan dagscheduler.PlanAdapted) (kinds []string) {
	for _, d := range soFar(decisions) {
		kinds = append(kinds, d.Kind)
	}
	return kinds
}

func recordsShuffled(ends <-chan dagscheduler.TaskEnd) (records int64) {
	for _, end := range soFar(ends) {
		records += end.Metrics.ShuffleWriteRecords
	}
	return records
}

func TestAShuffleGetsItsPartitionsFromItsSize(t *testing.T) {
	sc := startAdaptive(t, "sim[2,2]", "adaptive.advisoryPartitionSizeInBytes", "100k")
	decisions := events[dagscheduler.PlanAdapted](sc)
	few, many := table{Rows: 500, Keys: 500, Partitions: 50}, table{Rows: 80_000, Keys: 80_000, Partitions: 1}
	for _, op := range []string{"ReduceByKey", "GroupByKey", "SortByKey", "Join", "FullJoin"} {
		for _, size := range []table{few, many} {
			step := keyedStep{Op: op, Left: tableRows(sc, size), Right: tableRows(sc, size)}
			r := applyKeyed(sc, step)
			got(r.Count(t.Context())).is(t, size.Rows)
			partitions, made := got(r.NumPartitions(t.Context())).ok(t), soFar(decisions)
			if size == few && partitions != 1 || size == many && partitions < 8 || len(made) != 1 || made[0].Partitions != partitions ||
				made[0].Bytes > int64(partitions)*100<<10 || !strings.Contains(r.Lineage(), made[0].Text) {
				t.Errorf("%s of %d rows has %d partitions, after %+v\n%s", op, size.Rows, partitions, made, r.Lineage())
			}
		}
		fixed := applyKeyed(sc, keyedStep{op, tableRows(sc, few), tableRows(sc, few), 7})
		got(fixed.NumPartitions(t.Context())).is(t, 7)
	}
}

func TestAnAdaptedShuffleKeepsThePromisesOfItsPartitioner(t *testing.T) {
	sc := startAdaptive(t, "sim[3,2]")
	size, ends := table{Rows: 40_000, Keys: 20_000, Partitions: 20}, events[dagscheduler.TaskEnd](sc)
	sums := applyKeyed(sc, keyedStep{Left: tableRows(sc, size)}).Cache()
	partitions := got(sums.NumPartitions(t.Context())).ok(t)
	got(partitions, nil).is(t, 6)
	placed := applyKeyed(sc, keyedStep{Op: "PartitionBy", Left: tableRows(sc, size), Partitions: partitions})
	got(placed.Count(t.Context())).ok(t)

	soFar(ends)
	got(applyKeyed(sc, keyedStep{Op: "Join", Left: applyKeyed(sc, keyedStep{Left: sums}), Right: placed}).Count(t.Context())).is(t, size.Rows)
	got(recordsShuffled(ends), nil).is(t, 0)
	for key := range 20 {
		got(valuesOfKey(sc, keyedStep{Left: sums, Partitions: key}).Run(t.Context())).is(t, []int64{2*int64(key) + size.Keys})
	}
	got(len(soFar(ends)), nil).is(t, 20)
	got(len(got(sums.ShuffleSizes(t.Context())).ok(t)), nil).is(t, partitions)
}

func TestALoopOverKeyedStateShufflesOnceInARound(t *testing.T) {
	sc := startAdaptive(t, "sim[2,2]")
	size, ends := table{Rows: 30_000, Keys: 30_000, Partitions: 3}, events[dagscheduler.TaskEnd](sc)
	links := applyKeyed(sc, keyedStep{Op: "PartitionBy", Left: tableRows(sc, size), Partitions: 7}).Cache()
	ranks := links
	for range 3 {
		shares := applyKeyed(sc, keyedStep{Op: "Map", Left: applyKeyed(sc, keyedStep{Op: "Join", Left: links, Right: ranks})})
		ranks = applyKeyed(sc, keyedStep{Left: shares})
	}
	got(ranks.Count(t.Context())).is(t, size.Rows)
	got(recordsShuffled(ends), nil).is(t, 4*size.Rows)
}

func TestIndependentMapStagesRunTogether(t *testing.T) {
	sc := startAdaptive(t, "sim[4,2]")
	running, most := 0, 0
	rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
		switch e.Value.(type) {
		case dagscheduler.StageSubmitted:
			running++
			most = max(most, running)
		case dagscheduler.StageCompleted:
			running--
		}
	})
	size := table{Rows: 100, Keys: 100, Partitions: 2}
	joined := applyKeyed(sc, keyedStep{Op: "FullJoin", Left: tableRows(sc, size), Right: tableRows(sc, size)})
	got(applyKeyed(sc, keyedStep{Op: "Join", Left: joined, Right: applyKeyed(sc, keyedStep{Left: tableRows(sc, size)})}).Count(t.Context())).is(t, size.Rows)
	got(most, nil).is(t, 3)
}

// lastStageTime counts the rows, and returns the virtual time of the action's last stage.
func lastStageTime(t *testing.T, sc *rdd.Context, r numberPairs, rows int64) (took time.Duration) {
	var began time.Time
	defer rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
		switch e.Value.(type) {
		case dagscheduler.StageSubmitted:
			began = e.Time
		case dagscheduler.StageCompleted:
			took = e.Time.Sub(began)
		}
	})()
	got(r.Count(t.Context())).is(t, rows)
	return took
}

func TestSkewedStagesTakeAtMostThreeTimesTheEvenOnes(t *testing.T) {
	const rows, keys = 500_000, 50_000
	for _, c := range []struct {
		op             string
		inputs, wanted int
	}{{"Join", 100, 0}, {"Join", 4, 100}, {"SortByKey", 100, 0}, {"SortByKey", 4, 100}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			took := func(enabled string, heavyEvery int64) time.Duration {
				sc := startAdaptive(t, "sim[50,2]", adaptiveEnabled, enabled, maxBroadcast, "0", "scheduler.minRegisteredResourcesRatio", "1")
				left, right := table{Rows: rows, Keys: keys, HeavyEvery: heavyEvery, Partitions: c.inputs}, table{Rows: keys, Keys: keys, Partitions: 4}
				r := applyKeyed(sc, keyedStep{c.op, tableRows(sc, left), tableRows(sc, right), c.wanted})
				if c.wanted > 0 {
					got(r.NumPartitions(t.Context())).is(t, c.wanted)
				}
				return lastStageTime(t, sc, r, rows)
			}
			even, skewed, shared := took("false", 0), took("false", 2), took("true", 2)
			if t.Logf("even %v, skewed %v, shared %v", even, skewed, shared); skewed < 5*even || shared > 3*even {
				t.Fail()
			}
		})
	}
}

func TestSharedKeysAreNamedAndLeaveNoPartitioner(t *testing.T) {
	size := table{Rows: 60_000, Keys: 10_000, HeavyEvery: 2, Partitions: 3}
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		plain, decisions := start(t, local), events[dagscheduler.PlanAdapted](sc)
		for _, c := range []struct {
			op      string
			swapped bool
		}{{"SortByKey", false}, {"Join", false}, {"Join", true}} {
			build := func(sc *rdd.Context) numberPairs {
				step := keyedStep{c.op, tableRows(sc, size), tableRows(sc, table{Rows: 10_000, Keys: 10_000, Partitions: 2}), 8}
				if c.swapped {
					step.Left, step.Right = step.Right, step.Left
				}
				return applyKeyed(sc, step)
			}
			r, want := build(sc), build(plain)
			if c.op == "SortByKey" { // equal keys keep their order
				got(slices.Equal(got(r.Collect(t.Context())).ok(t), got(want.Collect(t.Context())).ok(t)), nil).is(t, true)
			}
			sums := func(sc *rdd.Context, r numberPairs) []numberPair {
				return got(applyKeyed(sc, keyedStep{Op: "SortByKey", Left: applyKeyed(sc, keyedStep{Left: r, Partitions: 8}), Partitions: 1}).Collect(t.Context())).ok(t)
			}
			got(slices.Equal(sums(sc, r), sums(plain, want)), nil).is(t, true)
			if made := soFar(decisions); len(made) != 1 || made[0].Kind != "shared" || made[0].Partitions != 8 || !slices.Equal(made[0].Keys, []string{"77"}) {
				t.Errorf("%v: %+v", c, made)
			}
		}
	}, adaptiveEnabled, "true", "debug.checkReadOnly", "false")
}

func TestAJoinWithASmallSideDoesNotShuffleTheOther(t *testing.T) {
	large := table{Rows: 50_000, Keys: 100, Partitions: 5}
	for name, small := range map[string]table{"small": {Rows: 100, Keys: 100, Partitions: 2}, "filtered": {Rows: 100_000, Keys: 100, Partitions: 2, Below: 100}} {
		for _, swapped := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " swapped=", swapped), func(t *testing.T) {
				sc := startAdaptive(t, sim)
				ends, decisions := events[dagscheduler.TaskEnd](sc), events[dagscheduler.PlanAdapted](sc)
				step := keyedStep{Op: "Join", Left: tableRows(sc, large), Right: tableRows(sc, small)}
				if swapped {
					step.Left, step.Right = step.Right, step.Left
				}
				r := applyKeyed(sc, step)
				got(r.Count(t.Context())).is(t, large.Rows)
				got(recordsShuffled(ends), nil).is(t, 100)
				got(kindsOf(decisions), nil).is(t, []string{"small side"})
				got(applyKeyed(sc, keyedStep{Left: r}).Count(t.Context())).is(t, large.Keys)
			})
		}
	}
}

func TestASideThatIsSmallAgainstExpectationLetsTheOtherBeReadMapByMap(t *testing.T) {
	sc := startAdaptive(t, sim, maxBroadcast, "10k")
	large, small := table{Rows: 50_000, Keys: 100, Partitions: 5, Below: 50_000}, table{Rows: 200_000, Keys: 100, Partitions: 2, Below: 100}
	r := applyKeyed(sc, keyedStep{Op: "Join", Left: tableRows(sc, large), Right: tableRows(sc, small)})
	got(r.Count(t.Context())).is(t, large.Rows)
	if got(r.NumPartitions(t.Context())).is(t, 5); !strings.Contains(r.Lineage(), "the left side is read map by map") {
		t.Error(r.Lineage())
	}
}

// zipByKey counts the records of a whose key is in the same partition of b.
func zipByKey(t *testing.T, a, b numberPairs) (int64, error) {
	return rdd.ZipPartitions(a, b, func(_ tc, as, bs iter.Seq[numberPair], emit func(int64) bool) error {
		keys := map[int64]bool{}
		for p := range bs {
			keys[p.Key] = true
		}
		for p := range as {
			if keys[p.Key] {
				emit(p.Key)
			}
		}
		return nil
	}).Count(t.Context())
}

func TestZipPartitionsRefusesAJoinThatHasNotDividedItsKeysByHash(t *testing.T) {
	const rows, partitions = 60_000, 8
	for name, c := range map[string]struct {
		heavyEvery   int64
		maxBroadcast string
		isRefused    bool
	}{"shared keys": {2, "0", true}, "a small side": {0, "1m", true}, "neither": {0, "0", false}} {
		t.Run(name, func(t *testing.T) {
			sc := startAdaptive(t, local, maxBroadcast, c.maxBroadcast)
			keys := tableRows(sc, table{Rows: 1000, Keys: 1000, Partitions: 2})
			joined := applyKeyed(sc, keyedStep{"Join", tableRows(sc, table{Rows: rows, Keys: 1000, HeavyEvery: c.heavyEvery, Partitions: partitions}), keys, partitions})
			sums := applyKeyed(sc, keyedStep{Left: keys, Partitions: partitions})
			for _, r := range []numberPairs{joined, joined.Checkpoint(t.TempDir())} {
				if count := got(zipByKey(t, r, sums)); c.isRefused {
					count.fails(t, "ZipPartitions at adaptive_test.go", "Join at adaptive_test.go", "PartitionBy")
				} else {
					count.is(t, rows)
				}
				got(zipByKey(t, r, applyKeyed(sc, keyedStep{Op: "Map", Left: joined}))).is(t, rows)
				got(zipByKey(t, applyKeyed(sc, keyedStep{Op: "PartitionBy", Left: r, Partitions: partitions}), sums)).is(t, rows)
			}
		})
	}
}

func TestSkewThatCannotBeSharedGetsAWarningWithItsKeys(t *testing.T) {
	for _, op := range []string{"GroupByKey", "FullJoin"} {
		for _, heavyEvery := range []int64{0, 2} {
			sc := startAdaptive(t, "local[2]", "adaptive.advisoryPartitionSizeInBytes", "128k")
			decisions := events[dagscheduler.PlanAdapted](sc)
			left, right := table{Rows: 50_000, Keys: 5000, HeavyEvery: heavyEvery, Partitions: 4}, table{Rows: 10, Keys: 10, Partitions: 1}
			got(applyKeyed(sc, keyedStep{Op: op, Left: tableRows(sc, left), Right: tableRows(sc, right)}).Count(t.Context())).ok(t)
			warnings := slices.DeleteFunc(soFar(decisions), func(d dagscheduler.PlanAdapted) bool { return !d.Warning })
			if len(warnings) != int(heavyEvery/2) || heavyEvery > 0 && !strings.HasSuffix(warnings[0].Text, "cannot share it; the heaviest key is 77") {
				t.Errorf("%s: %+v", op, warnings)
			}
		}
	}
}

func TestSkewInASmallPartitionGetsNoWarning(t *testing.T) {
	sc := startAdaptive(t, "local[2]")
	decisions := events[dagscheduler.PlanAdapted](sc)
	skewed := tableRows(sc, table{Rows: 50_000, Keys: 5000, HeavyEvery: 2, Partitions: 4})
	got(applyKeyed(sc, keyedStep{Op: "GroupByKey", Left: skewed}).Count(t.Context())).ok(t)
	found := slices.DeleteFunc(soFar(decisions), func(d dagscheduler.PlanAdapted) bool { return d.Kind != "skew" })
	if len(found) != 1 || found[0].Warning {
		t.Errorf("%+v", found)
	}
}

func TestSlicesAreReadFromWorkersAndFromFallbackStorage(t *testing.T) {
	withAndWithoutTheService(t, func(t *testing.T, dir string, settings ...string) {
		sc := startAdaptive(t, "sim[3,2]", append(settings, maxBroadcast, "0", "scheduler.minRegisteredResourcesRatio", "1")...)
		left, right := table{Rows: 30_000, Keys: 5000, HeavyEvery: 2, Partitions: 6}, table{Rows: 5000, Keys: 5000, Partitions: 6}
		r := applyKeyed(sc, keyedStep{Op: "Join", Left: tableRows(sc, left), Right: tableRows(sc, right)})
		want := got(r.Collect(t.Context())).ok(t)
		got(0, sc.Inject(t.Context(), fault.Rule{Do: fault.Drain, Target: "worker/0"})).ok(t)
		pass(t, sc, time.Minute)
		ends := events[dagscheduler.TaskEnd](sc)
		got(slices.Equal(got(r.Collect(t.Context())).ok(t), want), nil).is(t, true)
		got([]bool{len(want) == int(left.Rows), recordsShuffled(ends) == 0, len(movedFiles(t, dir)) > 0}, nil).is(t, []bool{true, true, true})
	})
}

func TestShuffleSizesSurvivesTheLossOfAHolder(t *testing.T) {
	sizes := func(enabled string, rule ...fault.Rule) []int64 {
		sc := startAdaptive(t, "sim[3,1]", adaptiveEnabled, enabled, "scheduler.minRegisteredResourcesRatio", "1")
		for _, r := range rule {
			got(0, sc.Inject(t.Context(), r)).ok(t)
		}
		return got(applyKeyed(sc, keyedStep{Left: tableRows(sc, table{Rows: 9000, Keys: 9000, Partitions: 6})}).ShuffleSizes(t.Context())).ok(t)
	}
	for _, enabled := range []string{"false", "true"} {
		want := sizes(enabled)
		got(sizes(enabled, fault.Rule{On: "TaskEnd", Nth: 4, Do: fault.Drain, Target: "worker/1"}), nil).is(t, want)
		got(sizes(enabled, fault.Rule{On: "JobEnd", Nth: 1, Do: fault.Kill, Target: task.ExecutorID(1).Node()}), nil).is(t, want)
		got(sizes(enabled, fault.Rule{On: "JobEnd", Nth: 1, Do: fault.LoseShuffle, Target: task.ExecutorID(1).Node()}), nil).is(t, want)
	}
}
