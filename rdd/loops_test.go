package rdd_test

import (
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd"
)

const tallyKeys = 12

type tallies = rdd.RDD[rdd.Pair[int64, int64]]

// firstTallies gives every key the same value. If fickle, that is the attempt of the map task.
var firstTallies = rdd.Define("first-tallies", func(sc *rdd.Context, fickle bool) tallies {
	return rdd.ReduceByKey(rdd.MapPartitions(rdd.Range(sc, 0, tallyKeys, 1), func(tc tc, keys iter.Seq[int64], emit func(rdd.Pair[int64, int64]) bool) error {
		for key := range keys {
			if fickle {
				emit(rdd.KV(key, tc.ID()))
			} else {
				emit(rdd.KV(key, int64(0)))
			}
		}
		return nil
	}), add, rdd.Partitions(3))
})

// nextTallies adds one to each key's value, through a shuffle that the earlier values stay out of.
var nextTallies = rdd.Define("next-tallies", func(sc *rdd.Context, state tallies) tallies {
	batch := rdd.Map(rdd.Range(sc, 0, tallyKeys, 1), func(key int64) rdd.Pair[int64, int64] { return rdd.KV(key, int64(1)) })
	return rdd.MapValues(rdd.CoGroup(state, batch), func(both rdd.Pair[[]int64, []int64]) int64 {
		return total(slices.Values(both.Key)) + total(slices.Values(both.Value))
	}).Cache()
})

var regrouped = rdd.Define("regrouped", func(_ *rdd.Context, r tallies) tallies { return r.Repartition(2) })

// runRounds unpersists each round once the next is cached.
func runRounds(t *testing.T, sc *rdd.Context, state tallies, rounds int) tallies {
	for range rounds {
		next := nextTallies(sc, state)
		got(next.Count(t.Context())).is(t, tallyKeys)
		state.Unpersist()
		state = next
	}
	return state
}

// commonTally returns the value that all keys must have.
func commonTally(t *testing.T, r tallies) int64 {
	t.Helper()
	all := got(r.Collect(t.Context())).ok(t)
	if len(all) != tallyKeys || slices.ContainsFunc(all, func(p rdd.Pair[int64, int64]) bool { return p.Value != all[0].Value }) {
		t.Fatalf("got %v", all)
	}
	return all[0].Value
}

func TestALoopThatCachesEachRoundPlansAsMuchInEveryRound(t *testing.T) {
	type planning struct{ Stages, Datasets, Inputs int }
	sc, planned := start(t, sim), planning{}
	rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
		if started, ok := e.Value.(dagscheduler.JobStart); ok {
			planned.Stages += len(started.Stages)
		}
	})
	rdd.DriverOf(sc).Env.System().Overhear(func(e actors.Envelope) {
		if submitted, ok := e.Message.(dagscheduler.SubmitTasks); ok {
			plan, _ := codec.Unmarshal[task.Plan](submitted.Set.Plan)
			planned.Datasets, planned.Inputs = planned.Datasets+len(plan.Datasets), planned.Inputs+len(plan.Inputs)
		}
	})
	state, costs := firstTallies(sc, false), []planning{}
	for _, rounds := range []int{19, 179} {
		state, planned = runRounds(t, sc, state, rounds), planning{}
		state = runRounds(t, sc, state, 1)
		costs = append(costs, planned)
	}
	if costs[0] != costs[1] || costs[0].Datasets == 0 {
		t.Errorf("rounds 20 and 200 planned %+v", costs)
	}
	got(commonTally(t, state), nil).is(t, 200)
}

func TestALoopRecoversFromALossThatGoesBackPastItsPlan(t *testing.T) {
	for name, lose := range map[string]func(*rdd.Context){
		"that the driver knows of": func(sc *rdd.Context) {
			for executor := range task.ExecutorID(3) {
				kill(sc, executor)
			}
		},
		"that only tasks notice": func(sc *rdd.Context) {
			for executor := range 3 {
				got(0, sc.Inject(t.Context(), fault.Rule{Do: fault.LoseCache, Target: fmt.Sprint("executor/", executor)})).ok(t)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			sc := start(t, sim, "stage.maxConsecutiveAttempts", "2")
			state := runRounds(t, sc, firstTallies(sc, false), 30)
			lose(sc)
			got(commonTally(t, runRounds(t, sc, state, 2)), nil).is(t, 32)
		})
	}
}

func TestARollbackReachesWhatWasPlannedWithoutTheChangedShuffle(t *testing.T) {
	tried := 0
	for seed := range 4 {
		sc, ranOn := start(t, "sim[12,1]", "sim.seed", fmt.Sprint(seed), "shuffle.reduceLocality.enabled", "false"), []task.ExecutorID{}
		rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
			if end, ok := e.Value.(dagscheduler.TaskEnd); ok {
				ranOn = append(ranOn, end.Executor)
			}
		})
		first := firstTallies(sc, true)
		commonTally(t, first)
		state := runRounds(t, sc, first, 20)
		writerOfFirst, moved := ranOn[0], regrouped(sc, state)
		ranOn = nil
		before := commonTally(t, moved)
		if slices.Contains(ranOn[:3], writerOfFirst) {
			continue // nothing but the rollback must make the last shuffle run again
		}
		tried++
		kill(sc, writerOfFirst)
		pass(t, sc, time.Minute)
		after := commonTally(t, first) + 20
		if after == before {
			t.Fatal("the first shuffle has not changed")
		}
		got(commonTally(t, moved), nil).is(t, after)
		got(commonTally(t, state), nil).is(t, after)
	}
	if tried == 0 {
		t.Fatal("with every seed, one executor wrote both the first and the last shuffle")
	}
}
