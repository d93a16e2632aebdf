package status

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

func TestWorkIncludesRunningAndLostTasksAndTheReportedMetricsDoNot(t *testing.T) {
	var now time.Time
	s, run := start(Config{Clock: func() time.Time { return now }})
	_, set := run.Begin(2)
	run.Task(set, 0, task.Metrics{RunTime: time.Second})
	lost := run.Launch(set, 1)
	run.Now = run.Now.Add(2 * time.Second)
	run.Publish(dagscheduler.TaskEnd{TaskInfo: lost, Failure: task.ExecutorLost})
	run.Launch(set, 1)
	now = run.Now.Add(16 * time.Second)

	want := Work{task.Metrics{RunTime: 19 * time.Second}, 1, 16 * time.Second}
	for _, got := range []Work{s.Application().Work, s.Jobs()[0].Work, s.Stages()[0].Attempts[0].Work} {
		same(t, got, want)
	}
	same(t, s.Pools()[0].RunTime, want.RunTime)
	same(t, each(s.Executors(), func(x Executor) time.Duration { return x.Work.RunTime }), []time.Duration{17 * time.Second, 2 * time.Second})
	same(t, s.Application().Metrics.RunTime, time.Second)
}

func TestASilentExecutorHoldsUpNoPageAndNoOtherExecutorsProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, run := start(Config{Progress: func(ctx context.Context, address string) (map[task.ID]task.Metrics, error) {
			if address == "silent" {
				<-ctx.Done()
			}
			return map[task.ID]task.Metrics{0: {InputRecords: 7}, 1: {InputRecords: 9}}, ctx.Err()
		}})
		run.Publish(backend.ExecutorAdded{Executor: 1, Address: "silent"})
		_, set := run.Begin(2)
		first := run.Launch(set, 0)
		run.Launch(set, 1)
		began := time.Now()
		s.RefreshProgress()
		s.RefreshProgress()
		same(t, time.Since(began), progressWait)
		same(t, s.Jobs()[0].Work.InputRecords, 7)

		time.Sleep(progressTimeout)
		run.Publish(dagscheduler.TaskEnd{TaskInfo: first, Metrics: task.Metrics{InputRecords: 8}})
		s.RefreshProgress()
		time.Sleep(progressTimeout)
		same(t, s.Jobs()[0].Work.InputRecords, 8)
	})
}

func TestOnlyWhatWasNeitherReleasedNorDrainedIsALoss(t *testing.T) {
	s, run := start(Config{})
	_, set := run.Begin(2)
	run.Launch(set, 0)
	run.Publish(
		backend.ExecutorAdded{Executor: 2}, backend.ExecutorRemoved{Executor: 2, Released: true},
		backend.ExecutorDecommissioned{Executor: 1}, backend.ExecutorRemoved{Executor: 1, Reason: "drained"},
		backend.ShuffleServiceDecommissioned{Host: "elm"}, backend.ShuffleServiceRemoved{Host: "elm", Reason: "drained"},
		dagscheduler.OutputsLost{MapOutputs: 3}, backend.ExecutorRemoved{Reason: "killed"}, dagscheduler.OutputsLost{MapOutputs: 1, CachedPartitions: 2},
		backend.ShuffleServiceRemoved{Host: "ash", Reason: "silent"},
	)
	describe := func(l Loss) string {
		return fmt.Sprintf("%s on %s, %s: %d %d %d", l.What, l.Host, l.Reason, l.Tasks, l.MapOutputs, l.CachedPartitions)
	}
	same(t, each(s.Losses(), describe), []string{"the shuffle service on ash, silent: 0 0 0", "executor 0 on ash, killed: 1 4 2"})
}

func TestMapOutputInAShuffleServiceIsLostWithTheServiceAndNotWithItsWriter(t *testing.T) {
	s, run := start(Config{})
	run.Publish(
		backend.ExecutorRemoved{Executor: 0, Reason: "killed"}, backend.ShuffleServiceRemoved{Host: "ash", Reason: "silent"},
		dagscheduler.OutputsLost{Executor: 0, MapOutputs: 3, InStore: true}, dagscheduler.OutputsLost{Executor: 1, MapOutputs: 5, InStore: true},
	)
	describe := func(l Loss) string { return fmt.Sprint(l.What, ": ", l.MapOutputs) }
	same(t, each(s.Losses(), describe), []string{"the shuffle service: 3", "executor 0: 0"})
}
