package rdd_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/rdd"
)

// eagerToAdapt returns settings under which a few hundred rows meet every kind of decision.
func eagerToAdapt(seed uint64) []string {
	return []string{
		"adaptive.advisoryPartitionSizeInBytes", []string{"600", "1m"}[seed%2], "adaptive.coalescePartitions.minPartitionSize", "100",
		"adaptive.skewJoin.skewedPartitionThresholdInBytes", "0", maxBroadcast, []string{"0", "1m"}[seed/2%2], "debug.checkReadOnly", "true",
	}
}

func requireEveryKind(t *testing.T, kinds []string) {
	t.Helper()
	slices.Sort(kinds)
	got(slices.Compact(kinds), nil).is(t, []string{"partitions", "shared", "skew", "small side"})
}

func TestRandomPipelinesGiveTheSameRecordsWhenTheyAdapt(t *testing.T) {
	t.Parallel()
	var kinds []string
	for i, settings := range [][2]string{{local, "1g"}, {sim, "1g"}, {"local[8]", "64k"}, {sim, "16k"}} {
		sc, dir := startAdaptive(t, settings[0], append(eagerToAdapt(uint64(i)), "executor.memory", settings[1])...), t.TempDir()
		decisions := events[dagscheduler.PlanAdapted](sc)
		for seed := range uint64(*pipelines) { // the seeds of TestRandomPipelinesAgreeWithPlainSlices
			r, want, story := randomPipeline(sc, 4*seed+uint64(i), dir)
			holds(t, r, want, story)
			kinds = append(kinds, kindsOf(decisions)...)
		}
	}
	requireEveryKind(t, kinds)
}

func TestEveryOperationOnTwoInputsAdaptsToEveryShapeOfThem(t *testing.T) {
	t.Parallel()
	var kinds []string
	random := rand.New(rand.NewPCG(2, 1))
	shapes := [][]row{nil, randomRows(random, 12, 30), randomRows(random, 300, 0), randomRows(random, 300, 70)}
	for i := range uint64(2) {
		sc := startAdaptive(t, "local[6]", eagerToAdapt(2*i+1)...)
		decisions := events[dagscheduler.PlanAdapted](sc)
		for _, name := range []string{"Join", "LeftJoin", "RightJoin", "FullJoin", "CoGroup", "Subtract", "SubtractByKey", "Intersection"} {
			for shape := range len(shapes)*len(shapes) - 1 { // two skewed inputs make too many rows
				a, b, n := shapes[shape/len(shapes)], shapes[shape%len(shapes)], 1+random.IntN(9)
				inputs := [2]rows{parallelRows(sc, rowSource{a, []int{1, n, 12}[random.IntN(3)]}), parallelRows(sc, rowSource{b, 1 + random.IntN(n)})}
				if placed := random.IntN(5); placed < len(inputs) {
					inputs[placed] = applySteps(sc, pipelineSteps{Input: inputs[placed], Names: []string{"PartitionBy(h)"}, N: n})
				}
				r := applySteps(sc, pipelineSteps{Input: inputs[0], Other: inputs[1], Names: []string{name}, N: n})
				want, story := operations[name].model(a, b), fmt.Sprint(name, " of shape ", shape)
				holds(t, r, sorted(want), story)
				// This trusts the partitioner that the result claims.
				holds(t, applySteps(sc, pipelineSteps{Input: r, Names: []string{"ReduceByKey"}}), sorted(summed(want, nil)), story)
				kinds = append(kinds, kindsOf(decisions)...)
			}
		}
	}
	requireEveryKind(t, kinds)
}

// The rows come to other partitions each time.
var fickleRows = rdd.Define("fickle-rows", func(sc *rdd.Context, s rowSource) rows {
	return rdd.MapPartitions(parallelRows(sc, s), func(tc tc, in iter.Seq[row], emit func(row) bool) error {
		all := slices.Collect(in)
		rand.New(rand.NewPCG(uint64(tc.ID()), 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		slices.Values(all)(emit)
		return nil
	}).Repartition(s.Partitions + 1)
})

func TestRandomPipelinesThatAreNotDeterministicAreRightOrFail(t *testing.T) {
	t.Parallel()
	for _, enabled := range []string{"false", "true"} {
		rollbacks, refusals := 0, 0
		for seed := range uint64(*pipelines) {
			sc := startAdaptive(t, sim, append(eagerToAdapt(seed), adaptiveEnabled, enabled, "sim.seed", fmt.Sprint(seed))...)
			changes := events[dagscheduler.ShuffleChanged](sc)
			killAfterTasks(sc, 8+int(seed%20))
			r, want, story := randomPipelineOn(fickleRows, sc, 4<<32+seed, t.TempDir())
			data, err := r.Collect(t.Context())
			if rollbacks += len(changes); err != nil && strings.Contains(err.Error(), "make the functions before it deterministic") {
				refusals++
			} else if err != nil || !slices.Equal(sorted(data), want) {
				t.Fatalf("%s gave %d rows, not these %d, and the error %v\n%s", story, len(data), len(want), err, r.Lineage())
			}
			got(0, sc.Stop()).ok(t)
		}
		if t.Logf("%d rollbacks, %d refusals", rollbacks, refusals); rollbacks < *pipelines/4 || refusals > *pipelines/10 {
			t.Fail()
		}
	}
}

// Every row of x must meet itself, once. The keys come out differently each time, and half of the left rows have no match.
var skewedSelfJoin = rdd.Define("skewed-self-join", func(_ *rdd.Context, x numberPairs) rdd.RDD[rdd.Pair[int64, rdd.Pair[int64, rdd.Optional[int64]]]] {
	left := rdd.FlatMap(x, func(p numberPair) []numberPair { return []numberPair{p, rdd.KV(int64(-1), p.Value)} })
	return rdd.LeftJoin(left, rdd.Map(x, func(p numberPair) numberPair { return p }))
})

func TestARollbackReachesSharedPartitionsAndSmallSides(t *testing.T) {
	t.Parallel()
	for seed, kind := range map[uint64]string{1: "shared", 3: "small side"} {
		rollbacks := 0
		for n := 5; n <= 30; n += 2 {
			sc := startAdaptive(t, "sim[3,1]", append(eagerToAdapt(seed), "sim.seed", fmt.Sprint(n), "default.parallelism", "8")...)
			changes, decisions := events[dagscheduler.ShuffleChanged](sc), events[dagscheduler.PlanAdapted](sc)
			killAfterTasks(sc, n)
			matched, unmatched := 0, 0
			for _, p := range got(skewedSelfJoin(sc, randomlyKeyed(sc, struct{}{})).Collect(t.Context())).ok(t) {
				if p.Value.Value.Present && p.Value.Value.Value == p.Value.Key {
					matched++
				} else {
					unmatched++
				}
			}
			got([]int{matched, unmatched}, nil).is(t, []int{keyedRows, keyedRows})
			got(slices.Contains(kindsOf(decisions), kind), sc.Stop()).is(t, true)
			rollbacks += len(changes)
		}
		if rollbacks == 0 {
			t.Errorf("no rollback with %s", kind)
		}
	}
}
