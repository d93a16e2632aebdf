package rdd_test

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"testing"

	"github.com/vonk/vonk/rdd"
)

type numbered = rdd.Pair[int64, int64]

// byScore leaves many values equal, so that their order shows.
func byScore(a, b int64) int { return cmp.Compare(a*7919%13, b*7919%13) }

var topOfEach = rdd.Define("top-of-each", func(sc *rdd.Context, n int) rdd.RDD[rdd.Pair[int64, []int64]] {
	return rdd.SortByKey(rdd.TopByKey(byRemainder(rdd.Range(sc, 0, 60_000, 3), 3000), n, byScore))
})

func TestTopByKeyIsAStableSortCutShortWhateverSpills(t *testing.T) {
	for _, memory := range []string{"1g", "1m"} {
		sc := start(t, sim, "executor.memory", memory)
		h := record(sc)
		for _, n := range []int{0, 1, 5, 21} {
			want := make([]rdd.Pair[int64, []int64], 3000)
			for _, v := range upTo(60_000) {
				want[v%3000] = rdd.KV(v%3000, append(want[v%3000].Value, v))
			}
			all := got(topOfEach(sc, n).Collect(t.Context())).ok(t)
			if !slices.EqualFunc(all, want, func(a, b rdd.Pair[int64, []int64]) bool {
				slices.SortStableFunc(b.Value, func(a, b int64) int { return byScore(b, a) })
				return a.Key == b.Key && slices.Equal(a.Value, b.Value[:min(n, 20)])
			}) {
				t.Fatalf("the top %d in %s begin with %v", n, memory, all[:3])
			}
		}
		got(h.take().spilled > 0, nil).is(t, memory == "1m")
		got(topOfEach(sc, -1).Count(t.Context())).fails(t, "TopByKey at", "cannot take -1 values")
	}
}

type keepingArgs struct {
	Ranges bool
	Shift  int64
}

var keepingKeys = rdd.Define("keeping-keys", func(sc *rdd.Context, a keepingArgs) rdd.RDD[numbered] {
	rule := rdd.HashPartitioner[int64](3)
	if a.Ranges {
		rule = rdd.RangePartitioner[int64](3)
	}
	divided := rdd.PartitionBy(byRemainder(rdd.Range(sc, 0, 100, 4), 10), rule)
	reversed := rdd.MapPartitionsKeepingKeys(divided, func(_ tc, pairs iter.Seq[numbered], emit func(numbered) bool) error {
		for _, p := range slices.Backward(slices.Collect(pairs)) {
			emit(rdd.KV(p.Key+a.Shift, p.Value))
		}
		return nil
	})
	return rdd.ReduceByKey(rdd.TryMapValues(reversed, func(_ tc, n int64) (int64, error) { return 2 * n, nil }), add)
})

func TestStepsThatKeepKeysSaveAShuffleAndRefuseANewKey(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		h := record(sc)
		for ranges, stages := range map[bool]int{false: 2, true: 3} {
			sums := got(keepingKeys(sc, keepingArgs{Ranges: ranges}).Collect(t.Context())).ok(t)
			got(h.take().stages, nil).is(t, stages)
			got(len(sums), nil).is(t, 10)
			for _, sum := range sums {
				got(sum.Value, nil).is(t, 900+20*sum.Key)
			}
			got(keepingKeys(sc, keepingArgs{ranges, 1}).Count(t.Context())).fails(t, "MapPartitionsKeepingKeys at keyed_test.go:", "which it had not read")
			h.take()
		}
	})
}

func TestTryMapValuesAndZipPartitionsReportErrors(t *testing.T) {
	sc := start(t, local)
	refuse := func(tc, int64) (int64, error) { return 0, errors.New("no such fig") }
	got(rdd.TryMapValues(byRemainder(rdd.Range(sc, 0, 4, 2), 2), refuse).Count(t.Context())).fails(t, "TryMapValues at", "no such fig")
	sums := func(_ tc, as, bs iter.Seq[int64], emit func(numbered) bool) error {
		emit(rdd.KV(total(as), total(bs)))
		return nil
	}
	got(rdd.ZipPartitions(rdd.Range(sc, 0, 4, 2), rdd.Range(sc, 9, 10, 1).Repartition(1).Union(rdd.Range(sc, 0, 0, 1)), sums).Collect(t.Context())).is(t, []numbered{{1, 9}, {5, 0}})
	got(rdd.ZipPartitions(rdd.Range(sc, 0, 4, 2), rdd.Range(sc, 0, 4, 3), sums).Count(t.Context())).fails(t, "ZipPartitions at", "2 and 3 partitions")
}

type leftJoined = rdd.RDD[rdd.Pair[int64, rdd.Pair[int64, rdd.Optional[int64]]]]

// leftJoins has keys with no match, with one, and with two.
var leftJoins = rdd.Define("left-joins", func(sc *rdd.Context, rights int64) [2]leftJoined {
	a, b := byRemainder(rdd.Range(sc, 0, 100, 3), 10), byRemainder(rdd.Range(sc, 0, rights, 2), 6)
	return [2]leftJoined{rdd.SortByKey(rdd.BroadcastLeftJoin(a, b)), rdd.SortByKey(rdd.LeftJoin(a, b))}
})

func TestBroadcastLeftJoinGivesWhatLeftJoinGives(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		for rights, rows := range map[int64]int{0: 100, 9: 130} {
			joins := leftJoins(sc, rights)
			want := got(joins[1].Collect(t.Context())).ok(t)
			got(len(want), nil).is(t, rows)
			got(joins[0].Collect(t.Context())).is(t, want)
		}
	})
}
