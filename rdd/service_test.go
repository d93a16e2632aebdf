package rdd_test

import (
	"testing"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/rdd"
)

var servedSums = rdd.Define("served-sums", func(sc *rdd.Context, n int64) rdd.RDD[rdd.Pair[int64, int64]] {
	return rdd.ReduceByKey(byRemainder(rdd.Range(sc, 0, n, 6), 10), add, rdd.Partitions(3))
})

func TestServedOutputOutlivesTheReleaseOfEveryExecutor(t *testing.T) {
	sc := start(t, "sim[3,1]", append(dynamic("initialExecutors", "3", "shuffleTracking.enabled", "false"), "shuffle.service.enabled", "true")...)
	added, removed, stages := events[backend.ExecutorAdded](sc), events[backend.ExecutorRemoved](sc), events[dagscheduler.StageSubmitted](sc)
	sums := servedSums(sc, 1000)
	first := got(sums.Collect(t.Context())).ok(t)
	got(0, rdd.SimulationOf(sc).World().Run(time.Second)).ok(t)
	if came, went := len(soFar(added)), len(soFar(removed)); came != 3 || went != 3 {
		t.Fatalf("%d executors came, and %d were released", came, went)
	}
	got(sums.Collect(t.Context())).is(t, first)
	if ran := soFar(stages); len(ran) != 3 {
		t.Errorf("one map stage and two result stages took %+v", ran)
	}
}

func TestADrainThatRunsOutGivesUpTheServedOutput(t *testing.T) {
	sc := start(t, "sim[2,1]", "shuffle.service.enabled", "true")
	gone, lost := events[backend.ShuffleServiceRemoved](sc), events[dagscheduler.OutputsLost](sc)
	got(0, sc.Inject(t.Context(), fault.Rule{On: "StageCompleted", Nth: 1, Do: fault.Drain, Target: "worker/1"})).ok(t)
	chain := chainShape{Shuffles: 1, Partitions: 8, TaskTime: 10 * time.Second}
	chain.run(t, sc).is(t, chain.sum())
	if services, outputs := soFar(gone), soFar(lost); len(services) != 1 || len(outputs) != 1 || !outputs[0].InStore || outputs[0].MapOutputs != 4 {
		t.Errorf("the drain ended with %+v and %+v", services, outputs)
	}
}

// The driver gives up its links first. Their delayed frames keep the workers' ends alive for 9 s more.
func TestAStoreThatOnlyTheDriverHasGivenUpIsReplaced(t *testing.T) {
	sc := start(t, "sim[4,2]", "shuffle.service.enabled", "true")
	added := events[backend.ExecutorAdded](sc)
	got(0, sc.Inject(t.Context(), fault.Rule{On: "TaskEnd", Nth: 1, Do: fault.Delay, Target: "driver", For: 22485 * time.Millisecond, By: 9375 * time.Millisecond})).ok(t)
	chain := chainShape{Shuffles: 1, Partitions: 16, TaskTime: 10 * time.Millisecond}
	chain.run(t, sc).is(t, chain.sum())
	if n := len(soFar(added)); n <= 4 || n > 12 {
		t.Errorf("the 4 workers have had %d executors, not 2 or 3 each", n)
	}
}
