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

const keyedRows = 1000

type (
	numberPair  = rdd.Pair[int64, int64]
	numberPairs = rdd.RDD[numberPair]
	matches     = rdd.RDD[rdd.Pair[int64, rdd.Pair[int64, int64]]]
)

// The keys differ from each other, and from one task to the next.
var randomlyKeyed = rdd.Define("randomly-keyed", func(sc *rdd.Context, _ struct{}) numberPairs {
	return rdd.PartitionBy(rdd.TryMap(rdd.Range(sc, 0, keyedRows, 4), func(tc tc, n int64) (numberPair, error) {
		return rdd.KV(tc.ID()*keyedRows+n, n), nil
	}), rdd.HashPartitioner[int64](4))
})

type selfJoin struct {
	X        numberPairs
	How, Dir string
}

var joinedWithItself = rdd.Define("joined-with-itself", func(_ *rdd.Context, j selfJoin) matches {
	x := j.X
	switch j.How {
	case "broadcast":
		return rdd.BroadcastJoin(x, x)
	case "broadcast, shuffled":
		return rdd.BroadcastJoin(x.Repartition(3), x.Repartition(2)).Repartition(3)
	case "checkpoint":
		return rdd.Join(x, x.Checkpoint(j.Dir))
	case "two checkpoints":
		return rdd.Join(x.Checkpoint(j.Dir), x.Checkpoint(j.Dir))
	case "checkpoint of a checkpoint":
		return rdd.Join(x, x.Checkpoint(j.Dir).Repartition(2).Checkpoint(j.Dir))
	case "checkpoint of a broadcast":
		once := x.Checkpoint(j.Dir)
		return rdd.Join(x, rdd.MapValues(rdd.BroadcastJoin(once, x), mix).Checkpoint(j.Dir))
	default:
		x = x.Checkpoint(j.Dir)
		return rdd.BroadcastJoin(x, x)
	}
})

func TestNoJobMixesASnapshotWithRecordsThatReplacedIt(t *testing.T) {
	for _, how := range []string{
		"broadcast", "broadcast, shuffled", "checkpoint", "two checkpoints", "checkpoint of a checkpoint", "checkpoint of a broadcast", "all from one checkpoint",
	} {
		t.Run(how, func(t *testing.T) {
			refusals, recoveries := 0, 0
			for n := 5; n <= 20; n++ {
				sc := start(t, "sim[2,1]", "sim.seed", fmt.Sprint(n), "scheduler.minRegisteredResourcesRatio", "1")
				changes := events[dagscheduler.ShuffleChanged](sc)
				killAfterTasks(sc, n)
				count, err := joinedWithItself(sc, selfJoin{randomlyKeyed(sc, struct{}{}), how, t.TempDir()}).Count(t.Context())
				if err != nil {
					refusals++
					got(count, err).fails(t, "Count at snapshot_test.go", "came out differently")
				} else if recoveries += len(changes); count != keyedRows {
					t.Errorf("%d rows after a kill at task %d", count, n)
				}
			}
			if recoveries == 0 || (refusals == 0) != strings.HasPrefix(how, "all") {
				t.Errorf("%d refusals, and %d rollbacks that the job survived", refusals, recoveries)
			}
		})
	}
}

func TestACheckpointStaysReadableAfterItsInputHasChanged(t *testing.T) {
	sc := start(t, "sim[2,1]", "scheduler.minRegisteredResourcesRatio", "1")
	x, changes := randomlyKeyed(sc, struct{}{}), events[dagscheduler.ShuffleChanged](sc)
	saved := x.Checkpoint(t.TempDir())
	want := got(saved.Collect(t.Context())).ok(t)
	kill(sc, 0)
	got(x.Count(t.Context())).is(t, keyedRows)
	got(len(changes) > 0, nil).is(t, true)
	got(saved.Collect(t.Context())).is(t, want)
}

var changedAfterBroadcastJoin = rdd.Define("changed-after-broadcast-join", func(sc *rdd.Context, _ struct{}) rdd.RDD[int] {
	left := rdd.Parallelize(sc, []rdd.Pair[int, []int]{rdd.KV(1, []int{100})}, 1)
	right := rdd.Parallelize(sc, []rdd.Pair[int, int]{rdd.KV(1, 1), rdd.KV(1, 2), rdd.KV(1, 3)}, 1)
	return rdd.Map(rdd.Values(rdd.BroadcastJoin(left, right)), func(p rdd.Pair[[]int, int]) int {
		p.Key[0] += p.Value
		return p.Key[0]
	})
})

func TestEachMatchOfABroadcastJoinHasItsOwnLeftValue(t *testing.T) {
	got(changedAfterBroadcastJoin(start(t, local), struct{}{}).Collect(t.Context())).is(t, []int{101, 102, 103})
}

type splitting struct{ Input, Dir string }

var splitInTwo = rdd.Define("split-in-two", func(sc *rdd.Context, s splitting) []numberPairs {
	r := rdd.MapPartitions(rdd.Range(sc, 0, keyedRows, 2), func(tc tc, numbers iter.Seq[int64], emit func(numberPair) bool) error {
		all, stamp := slices.Collect(numbers), tc.ID()
		if s.Input != "stamped" {
			rand.New(rand.NewPCG(uint64(stamp), 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
			stamp = 0
		}
		slices.Values(all)(func(n int64) bool { return emit(rdd.KV(n, stamp)) })
		return nil
	})
	if s.Input == "checkpointed" {
		r = r.Checkpoint(s.Dir)
	}
	return r.RandomSplit([]float64{1, 1}, 1)
})

func TestTheSplitsOfARandomSplitShareNoRecordOrFail(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		for _, input := range []string{"reordered", "stamped", "checkpointed"} {
			splits := splitInTwo(sc, splitting{input, t.TempDir()})
			first := got(splits[0].Collect(t.Context())).ok(t)
			second := got(splits[1].Collect(t.Context()))
			if input == "reordered" {
				second.fails(t, "RandomSplit at snapshot_test.go", "different orders", "Checkpoint")
				continue
			}
			keys := map[int64]bool{}
			for _, p := range slices.Concat(first, second.ok(t)) {
				keys[p.Key] = true
			}
			got([]int{len(keys), len(first) + len(second.value)}, nil).is(t, []int{keyedRows, keyedRows})
		}
	})
}
