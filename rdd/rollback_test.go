package rdd_test

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd"
)

const dealtRows = 120

type deal struct {
	// Fickle gives the records another order each time, as ranging over a map would.
	Fickle bool
	// Then is what follows the Repartition.
	Then string
}

var dealt = rdd.Define("dealt", func(sc *rdd.Context, d deal) rdd.RDD[int64] {
	numbers := rdd.Distinct(rdd.Range(sc, 0, dealtRows, 4))
	if d.Fickle {
		numbers = rdd.MapPartitions(numbers, func(tc tc, numbers iter.Seq[int64], emit func(int64) bool) error {
			all := slices.Collect(numbers)
			rand.New(rand.NewPCG(uint64(tc.ID()), 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
			slices.Values(all)(emit)
			return nil
		})
	}
	numbers = numbers.Repartition(9)
	switch d.Then {
	case "shuffle":
		return rdd.Values(rdd.SortByKey(byRemainder(numbers, 7))).Repartition(8)
	case "cache":
		return numbers.Cache()
	case "index":
		return rdd.Values(rdd.ZipWithIndex(numbers))
	case "filtered index":
		return rdd.Values(rdd.ZipWithIndex(numbers.Filter(func(n int64) bool { return n < dealtRows/2 })))
	}
	return numbers
})

// killAfterTasks kills the executor of the nth task to end from now.
func killAfterTasks(sc *rdd.Context, n int) {
	rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
		if end, ok := e.Value.(dagscheduler.TaskEnd); ok {
			if n--; n == 0 {
				kill(sc, end.Executor)
			}
		}
	})
}

func TestNoRowIsLostOrDoubledWheneverAnExecutorDies(t *testing.T) {
	type action func(*testing.T, rdd.RDD[int64]) []int64
	collect := func(t *testing.T, r rdd.RDD[int64]) []int64 { return got(r.Collect(t.Context())).ok(t) }
	take := func(t *testing.T, r rdd.RDD[int64]) []int64 { return got(r.Take(t.Context(), 1000)).ok(t) }
	twice := func(t *testing.T, r rdd.RDD[int64]) []int64 {
		got(r.Count(t.Context())).is(t, dealtRows)
		return collect(t, r)
	}
	save := func(t *testing.T, r rdd.RDD[int64]) (numbers []int64) {
		dir := filepath.Join(t.TempDir(), "out")
		got(0, r.SaveAsTextFile(t.Context(), dir)).ok(t)
		for _, text := range filesIn(t, dir) {
			for line := range strings.Lines(text) {
				numbers = append(numbers, 0)
				got(fmt.Sscan(line, &numbers[len(numbers)-1])).ok(t)
			}
		}
		return numbers
	}
	want := got(rdd.Range(start(t, local), 0, dealtRows, 1).Collect(t.Context())).ok(t)
	for name, c := range map[string]struct {
		then string
		action
	}{
		"collect": {"", collect}, "take": {"", take}, "save": {"", save},
		"shuffle": {"shuffle", collect}, "cache": {"cache", twice}, "index": {"index", collect},
	} {
		for _, fickle := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " fickle=", fickle), func(t *testing.T) {
				rollbacks := 0
				for n := 7; n <= 27; n += 2 {
					sc := start(t, "sim[3,1]", "sim.seed", fmt.Sprint(n))
					changes := events[dagscheduler.ShuffleChanged](sc)
					killAfterTasks(sc, n)
					got(slices.Sorted(slices.Values(c.action(t, dealt(sc, deal{fickle, c.then})))), sc.Stop()).is(t, want)
					rollbacks += len(changes)
				}
				if fickle != (rollbacks > 0) {
					t.Fatalf("there were %d rollbacks", rollbacks)
				}
			})
		}
	}
}

func TestAStreamFailsRatherThanYieldRowsThatDoNotFitTogether(t *testing.T) {
	for _, fickle := range []bool{false, true} {
		sc := start(t, "sim[3,1]", "scheduler.minRegisteredResourcesRatio", "1")
		rows, err := 0, error(nil)
		for _, err = range dealt(sc, deal{Fickle: fickle}).All(t.Context()) {
			if rows++; rows == 1 {
				kill(sc, 0)
			}
		}
		if fickle {
			got(rows, err).fails(t, "All at rollback_test.go", "came out differently", "Checkpoint")
		} else {
			got(rows, err).is(t, dealtRows)
		}
	}
}

func TestIndexesAreNeverHandedOutTwiceWhenPartitionsChangeTheirSize(t *testing.T) {
	sc := start(t, "sim[3,1]", "scheduler.minRegisteredResourcesRatio", "1")
	indexes := dealt(sc, deal{true, "filtered index"})
	got(indexes.NumPartitions(t.Context())).ok(t)
	kill(sc, 0)
	got(indexes.Collect(t.Context())).fails(t, "ZipWithIndex at rollback_test.go", "came out differently")
}

// The cached records are the ids of the tasks that computed them.
var cachedTaskIDs = rdd.Define("cached-task-ids", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
	return rdd.TryMap(rdd.Range(sc, 0, 40_000, 2).Repartition(2), func(tc tc, _ int64) (int64, error) { return tc.ID(), nil }).Cache()
})

var mergedIntoOne = rdd.Define("merged-into-one", func(_ *rdd.Context, r rdd.RDD[int64]) rdd.RDD[int64] { return r.Coalesce(1) })

func TestAPartitionCachedElsewhereIsFetchedAndNotComputed(t *testing.T) {
	for _, master := range []string{"sim[2,1]", cluster} {
		sc := start(t, master, "scheduler.minRegisteredResourcesRatio", "1")
		ids, starts := cachedTaskIDs(sc, struct{}{}), events[backend.TaskStart](sc)
		want := got(ids.Collect(t.Context())).ok(t)
		if launched := soFar(starts); launched[2].Executor == launched[3].Executor {
			t.Fatalf("one executor has both partitions: %v", launched)
		}
		got(mergedIntoOne(sc, ids).Collect(t.Context())).is(t, want)
	}
}

var cachedBehindAShuffle = rdd.Define("cached-behind-a-shuffle", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
	return rdd.Range(sc, 0, 100, 3).Repartition(1).Cache()
})

func TestALostShuffleIsNotRecomputedWhileItsReaderIsCached(t *testing.T) {
	sc := start(t, "sim[3,1]", "scheduler.minRegisteredResourcesRatio", "1")
	numbers, starts, removed := cachedBehindAShuffle(sc, struct{}{}), events[backend.TaskStart](sc), events[backend.ExecutorRemoved](sc)
	count := func() []backend.TaskStart {
		got(numbers.Count(t.Context())).is(t, 100)
		return soFar(starts)
	}
	holder := count()[3].Executor
	kill(sc, (holder+1)%task.ExecutorID(3))
	pass(t, sc, time.Minute)
	got([]int{len(removed), len(count())}, nil).is(t, []int{1, 1})

	kill(sc, holder)
	pass(t, sc, time.Minute)
	got(len(count()), nil).is(t, 3) // the two lost maps, and the reader
}

type tallied struct {
	Numbers           rdd.RDD[int64]
	Sum, Rare, Cached rdd.Counter
}

// Most partitions add nothing to Rare. Cached is counted beside the shuffle that
// changes. Two tasks of the first attempt go on for long after they have counted.
var talliedDeal = rdd.Define("tallied-deal", func(sc *rdd.Context, _ struct{}) tallied {
	sum, rare, cached := rdd.NewCounter(sc, "sum"), rdd.NewCounter(sc, "rare"), rdd.NewCounter(sc, "cached")
	beside := rdd.Range(sc, 0, 10, 1).TryFilter(func(tc tc, _ int64) (bool, error) {
		cached.Add(tc, 1)
		return false, nil
	}).Cache()
	numbers := beside.Union(dealt(sc, deal{Fickle: true}).TryFilter(func(tc tc, n int64) (bool, error) {
		if sum.Add(tc, n); n%30 == 0 {
			rare.Add(tc, 1)
		}
		return true, nil
	}))
	const mapTasks = 8
	return tallied{rdd.MapPartitions(numbers, func(tc tc, numbers iter.Seq[int64], emit func(int64) bool) error {
		if numbers(emit); tc.ID() < mapTasks+2 {
			return actors.Sleep(tc, time.Minute)
		}
		return nil
	}), sum, rare, cached}
})

func TestCountersAreExactAfterARollback(t *testing.T) {
	rollbacks := 0
	for n := 9; n <= 15; n++ {
		t.Run(fmt.Sprint("kill after task ", n), func(t *testing.T) {
			sc := start(t, "sim[2,3]", "sim.seed", fmt.Sprint(n), "scheduler.minRegisteredResourcesRatio", "1")
			c, changes := talliedDeal(sc, struct{}{}), events[dagscheduler.ShuffleChanged](sc)
			killAfterTasks(sc, n)
			got(c.Numbers.Count(t.Context())).is(t, dealtRows)
			pass(t, sc, time.Minute)
			rollbacks += len(changes)
			got([]int64{c.Sum.Value(), c.Rare.Value(), c.Cached.Value()}, nil).is(t, []int64{dealtRows * (dealtRows - 1) / 2, dealtRows / 30, 10})
		})
	}
	if rollbacks == 0 {
		t.Fatal("there was no rollback")
	}
}
