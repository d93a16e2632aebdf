package rdd_test

import (
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/rdd"
)

type chainShape struct {
	Shuffles, Partitions int
	TaskTime             time.Duration
}

func (c chainShape) records() int64 { return int64(c.Partitions) * 10 }
func (c chainShape) tasks() int     { return (c.Shuffles + 1) * c.Partitions }

// slowChain adds 1 to each number in each of its stages.
var slowChain = rdd.Define("slow-chain", func(sc *rdd.Context, c chainShape) rdd.RDD[int64] {
	work := func(r rdd.RDD[int64]) rdd.RDD[int64] {
		return rdd.MapPartitions(r, func(tc tc, numbers iter.Seq[int64], emit func(int64) bool) error {
			numbers(func(n int64) bool { return emit(n + 1) })
			actors.Spend(tc, c.TaskTime)
			return nil
		})
	}
	r := work(rdd.Range(sc, 0, c.records(), c.Partitions))
	for range c.Shuffles {
		r = work(r.Repartition(c.Partitions))
	}
	return r
})

var longChain = chainShape{Shuffles: 10, Partitions: 200, TaskTime: time.Second}

func (c chainShape) run(t *testing.T, sc *rdd.Context) outcome[int64] {
	numbers, err := slowChain(sc, c).Collect(t.Context())
	return got(sumOf(numbers), err)
}

func (c chainShape) sum() int64 {
	return c.records()*(c.records()-1)/2 + c.records()*int64(c.Shuffles+1)
}

const lossesLast = 20 * time.Minute

// takeWorkers arms a fault for one worker after each period. The worker is back 2 s later.
func takeWorkers(t *testing.T, sc *rdd.Context, do fault.Kind, period time.Duration, worker func(i int) int) {
	for i := range int(lossesLast / period) {
		rule := fault.Rule{At: time.Duration(i+1) * period, Do: do, Target: fmt.Sprint("worker/", worker(i)), For: 2 * time.Second}
		got(0, sc.Inject(t.Context(), rule)).ok(t)
	}
}

func inTurn(i int) int { return i % 20 }

// With a loss every 10 s, computing the whole chain again takes longer than the time to the next loss.
func TestAChainOfShufflesOutlastsSteadyLosses(t *testing.T) {
	for _, period := range []time.Duration{20 * time.Second, 10 * time.Second} {
		t.Run(period.String(), func(t *testing.T) {
			t.Parallel()
			sc := start(t, "sim[20,2]")
			history := record(sc)
			takeWorkers(t, sc, fault.Kill, period, inTurn)
			longChain.run(t, sc).is(t, longChain.sum())
			took, tasks := rdd.SimulationOf(sc).World().Elapsed(), history.take().tasks
			if t.Logf("%d tasks in %v", tasks, took); took >= lossesLast || tasks <= longChain.tasks() {
				t.Error("the job did not end during the losses, or lost nothing")
			}
		})
	}
}

// The driver notices each silence before the master does, or in the same instant.
func TestMachinesThatFallSilentCountAgainstNoTask(t *testing.T) {
	for name, first := range map[string]time.Duration{"map tasks": 0, "reducers": 70 * time.Second} {
		t.Run(name, func(t *testing.T) {
			sc, c := start(t, "sim[1,1]", "task.maxFailures", "2", "stage.maxConsecutiveAttempts", "2"), chainShape{1, 1, time.Minute}
			removed := events[backend.ExecutorRemoved](sc)
			period := 40*time.Second + first
			for i := range 6 {
				rule := fault.Rule{At: first + 5*time.Second + time.Duration(i)*period, Do: fault.Partition, Target: "worker/0", For: 20 * time.Second}
				got(0, sc.Inject(t.Context(), rule)).ok(t)
			}
			c.run(t, sc).is(t, c.sum())
			if losses := soFar(removed); len(losses) < 6 {
				t.Errorf("the job met only %+v", losses)
			}
		})
	}
}

func TestAJobWhoseMachineAlwaysFallsSilentEnds(t *testing.T) {
	sc := start(t, "sim[1,1]", "task.maxAttemptsWithoutProgress", "5")
	for i := range 20 {
		got(0, sc.Inject(t.Context(), fault.Rule{At: time.Duration(5+40*i) * time.Second, Do: fault.Partition, Target: "worker/0", For: 20 * time.Second})).ok(t)
	}
	chainShape{1, 1, time.Minute}.run(t, sc).fails(t, "makes no progress", "has run 5 times", "lost executor")
}

func TestAJobWhoseWorkersNeverLastForATaskEnds(t *testing.T) {
	sc := start(t, "sim[1,2]")
	takeWorkers(t, sc, fault.Kill, 20*time.Second, func(int) int { return 0 })
	chainShape{1, 2, time.Minute}.run(t, sc).fails(t, "makes no progress", "has run 50 times", "task.maxAttemptsWithoutProgress", "lost executor")
}

func TestAJobWhoseWorkersNeverLastForAChainEnds(t *testing.T) {
	sc := start(t, "sim[2,2]")
	takeWorkers(t, sc, fault.Kill, 10*time.Second, func(i int) int { return i % 2 })
	chainShape{10, 4, 3 * time.Second}.run(t, sc).fails(t, "makes no progress")
}

func TestAReducerThatKillsItsExecutorEndsTheJob(t *testing.T) {
	sc := start(t, "sim[4,2]")
	rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
		if started, ok := e.Value.(backend.TaskStart); ok && started.Stage == 1 && started.Partition == 5 {
			killAfter(sc, 500*time.Millisecond, started.Executor)
		}
	})
	chainShape{1, 8, time.Second}.run(t, sc).fails(t, "stage 1", "partition 5 lost its executor in 4 attempts", "signal: killed")
}

func fillDisks(t *testing.T, sc *rdd.Context, workers int) {
	for worker := range workers {
		got(0, sc.Inject(t.Context(), fault.Rule{Do: fault.DiskFull, Target: fmt.Sprint("worker/", worker)})).ok(t)
	}
}

func TestAJobNeedsOnlyOneDiskWithRoom(t *testing.T) {
	for _, full := range []int{1, 19} {
		sc, c := start(t, "sim[20,2]"), chainShape{2, 60, time.Second}
		fillDisks(t, sc, full)
		c.run(t, sc).is(t, c.sum())
	}
}

func TestAJobEndsWhenAllDisksAreFull(t *testing.T) {
	sc := start(t, "sim[20,2]")
	fillDisks(t, sc, 20)
	chainShape{2, 60, time.Second}.run(t, sc).fails(t, "failed 4 times", "the scratch disk is full", "local.dir")
}
