package recovery_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/explore"
)

// These plans meet the same checks as the drawn plans. They have what seeds have found, and what no seed draws.

// Drawn faults all heal, and so never make a job give up on its cluster.
func TestFaultsThatNeverEndAreAnAbort(t *testing.T) {
	killStarts := fault.Rule{On: "RegisterExecutor", Do: fault.Kill, Target: "sender"}
	for name, c := range map[string]struct {
		executors, standbys int
		want                string
		plan                fault.Plan
	}{
		"lost workers":     {1, 0, "the job makes no progress", fault.Plan{{On: "StageCompleted", Do: fault.Kill, Target: "worker/0", For: time.Millisecond}}},
		"failed starts":    {1, 0, "its executors cannot start", fault.Plan{killStarts}},
		"a silent driver":  {1, 0, "set driver.host", fault.Plan{{On: "RegisterExecutor", Nth: 1, Do: fault.Drop, Target: "driver", For: time.Hour}}},
		"crashes in tasks": {1, 0, "failed 4 times", fault.Plan{{On: "TaskStart", Do: fault.Kill, Target: "sender"}}},
		"failed starts, while another worker has yet to try": {2, 0, "its executors cannot start", fault.Plan{
			killStarts, {Do: fault.Pause, Target: "worker/1", For: 14 * time.Second},
		}},
		"failed starts, and a master that dies with the news": {1, 0, "its executors cannot start", fault.Plan{
			killStarts, {On: "ApplicationRemoved", Nth: 1, Do: fault.Drop}, {On: "ApplicationRemoved", Nth: 1, Do: fault.Kill, Target: "master", For: time.Second},
		}},
		"a leader out of reach, beside a standby": {1, 1, "cannot reach a master", fault.Plan{
			{On: "TaskStart", Nth: 1, Do: fault.Kill, Target: "sender"},
			{On: "ExecutorUpdated", Do: fault.Drop},
			{On: "RegisterApplication", Where: map[string]string{"receiver": "master/0"}, Do: fault.Drop},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			scenario := explore.Scenario{Seed: 1, Plan: c.plan, Settings: map[string]string{"sim.standbyMasters": fmt.Sprint(c.standbys)}}
			_, err := explore.Replay(t.Context(), explore.Config{Executors: c.executors}, scenario, twice(shape{Partitions: 2, Shuffles: 1}), nil)
			if errors.As(err, new(*explore.Violation)) || !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("got %v, want an abort that says %q", err, c.want)
			}
		})
	}
}

// The worker is replaced while its executor is still connecting to it, and the driver then releases that executor.
func TestAnExecutorDoesNotOutliveItsWorkerByJoiningTheNext(t *testing.T) {
	scenario := explore.Scenario{Seed: 1, Plan: fault.Plan{
		{At: 21 * time.Millisecond, Do: fault.Pause, Target: "worker/0", For: time.Second},
		{At: 500 * time.Millisecond, Do: fault.Kill, Target: "worker/0", For: time.Millisecond},
	}}
	_, err := explore.Replay(t.Context(), named("dynamic").config(0, 0), scenario, twice(shape{Partitions: 4, Shuffles: 1}), nil)
	check(t, err)
}

func TestExecutorsThatKeepDyingAreStillReplaced(t *testing.T) {
	scenario := explore.Scenario{Seed: 1}
	for nth := 1; nth <= 5; nth++ {
		scenario.Plan = append(scenario.Plan, fault.Rule{On: "TaskStart", Nth: nth, Do: fault.Kill, Target: "sender"})
	}
	_, err := explore.Replay(t.Context(), explore.Config{Executors: 1, Cores: 1, Options: []rdd.Option{rdd.Set("task.maxFailures", "10")}}, scenario, twice(shape{Partitions: 6}), nil)
	check(t, err)
}

func TestFailedStartsBesideARunningExecutorDoNotAddUp(t *testing.T) {
	scenario := explore.Scenario{Seed: 131053, Settings: map[string]string{"excludeOnFailure.enabled": "true"}, Plan: fault.Plan{
		{On: "RegisterExecutor", Nth: 4, Do: fault.Kill, Target: "sender"},
		{On: "LaunchedExecutor", Nth: 2, Do: fault.Kill, Target: "sender"},
		{On: "RegisterExecutor", Nth: 2, Do: fault.Kill, Target: "sender"},
		{On: "TaskStart", Where: map[string]string{"stage": "2", "partition": "1"}, Nth: 1, Do: fault.FailTask, Target: "sender", After: fault.AfterLast},
	}}
	_, err := explore.Replay(t.Context(), named("long-tasks").config(0, 0), scenario, twice(shape{Partitions: 2, Shuffles: 2, Takes: 8 * time.Second}), nil)
	check(t, err)
}

// The application's only executor is cut off for longer than it tries to reach its driver.
func TestOneSlowFailedStartDoesNotEndAnApplication(t *testing.T) {
	for name, executor := range map[string]int{"that has never run": 0, "that has run": 1} {
		t.Run(name, func(t *testing.T) {
			starting := map[string]string{"executor": fmt.Sprint(executor)}
			scenario := explore.Scenario{Seed: 1, Settings: map[string]string{"cores.max": "1"}, Plan: fault.Plan{
				{On: "RegisterExecutor", Where: starting, Nth: 1, Do: fault.Partition, Target: "sender", For: 16 * time.Second},
			}}
			if executor > 0 {
				scenario.Plan = append(scenario.Plan, fault.Rule{On: "TaskStart", Nth: 1, Do: fault.Kill, Target: "sender"})
			}
			_, err := explore.Replay(t.Context(), explore.Config{Executors: 2 - executor, Cores: 1}, scenario, twice(shape{Partitions: 2}), nil)
			check(t, err)
		})
	}
}

// Partition 0 fails twice on each worker, so no new executor may run it. Each replacement loses another partition's
// map output, and the task that makes up for that loss must not lead to the next replacement.
func TestExecutorsAreNotReplacedForEverForATaskThatIsExcludedFromEveryWorker(t *testing.T) {
	onAttempt := func(attempt string, do fault.Kind) fault.Rule {
		return fault.Rule{On: "TaskStart", Where: map[string]string{"attempt": attempt}, Nth: 1, Do: do, Target: "sender"}
	}
	scenario := explore.Scenario{Seed: 96465, Settings: map[string]string{"excludeOnFailure.enabled": "true", "speculation": "true"}, Plan: fault.Plan{
		{On: "TaskStart", Nth: 1, Do: fault.DiskFull, Target: "worker/0", For: time.Millisecond},
		{On: "TaskStart", Nth: 2, Do: fault.FailTask, Target: "sender"},
		onAttempt("2", fault.Kill), onAttempt("1", fault.FailTask), onAttempt("3", fault.FailTask),
	}}
	_, err := explore.Replay(t.Context(), named("shared-workers").config(0, 0), scenario, twice(shape{Partitions: 5, Shuffles: 1, Cached: true}), nil)
	if errors.As(err, new(*explore.Violation)) || !strings.Contains(fmt.Sprint(err), "failures have excluded every executor") {
		t.Errorf("got %v, want an abort that names the exclusion", err)
	}
}

// Every machine has a free slot, so each retry goes to a machine that is about to time out too.
func TestMachinesThatFallSilentTogetherDoNotUseUpATasksAttempts(t *testing.T) {
	const machines = 12
	scenario := explore.Scenario{Settings: map[string]string{"task.maxFailures": "2"}}
	for worker := range machines {
		scenario.Plan = append(scenario.Plan, fault.Rule{On: "TaskStart", Nth: 1, Do: fault.Partition, Target: fmt.Sprint("worker/", worker), For: 20 * time.Second})
	}
	for scenario.Seed = range uint64(10) {
		_, err := explore.Replay(t.Context(), explore.Config{Executors: machines, Cores: machines}, scenario, twice(shape{Partitions: 4}), nil)
		check(t, err)
	}
}
