package backend_test

import (
	"io"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

func TestAFreeCoreGoesToTheOldestJob(t *testing.T) {
	s := newScript(t, 1)
	s.submit(1, 0, 0, 1)
	s.submit(0, 0, 0)
	s.end(0, "")
	s.end(1, "")
	s.expect("1.0/0 0.0/0 1.0/1")
	if s.launches[0].Plan == nil || s.launches[2].Plan != nil {
		t.Error("only a set's first task on an executor should carry the plan")
	}
}

func TestASmallStageSpreadsOverTheExecutors(t *testing.T) {
	s := newScript(t, 4, 4, 4)
	s.submit(0, 0, 0, 1, 2)
	used := map[actors.Ref]bool{}
	for _, l := range s.launches {
		used[l.on] = true
	}
	if len(used) != 3 {
		t.Fatalf("ran on %v", used)
	}
}

func TestOnlyCountedFailuresGiveATaskUp(t *testing.T) {
	s := newScript(t, 1)
	s.submit(0, 0, 3)
	for n, kind := range []task.FailureKind{task.Errored, task.Killed, task.ExecutorTaken, task.Errored} {
		s.end(n, kind)
	}
	s.expect("0.0/3 0.0/3 0.0/3 0.0/3", "partition 3 failed 2 times, last on executor 0: boom")
}

func TestAHopelessTaskIsNotRetried(t *testing.T) {
	s := newScript(t, 1)
	s.submit(0, 0, 0, 1)
	s.end(0, task.Hopeless)
	s.expect("0.0/0", "partition 0 failed: boom")
}

func TestAZombieLaunchesNothingButCanBeCancelled(t *testing.T) {
	s := newScript(t, 2)
	s.submit(0, 0, 0, 1, 2)
	s.end(0, task.FetchFailed)
	s.submit(0, 1, 0, 1, 2)
	s.send(dag.CancelTasks{Stage: 0})
	s.end(1, task.Killed)
	s.expect("0.0/0 0.0/1 0.1/0", "kill 1", "kill 2")
}

func TestAPartitionDoneByAnEarlierAttemptIsSkipped(t *testing.T) {
	s := newScript(t, 1)
	s.submit(0, 1, 4, 5, 6)
	s.send(dag.PartitionCompleted{Set: task.StageAttempt{Attempt: 1}, Partition: 5})
	s.end(0, "")
	s.expect("0.1/4 0.1/6")
}

func TestMapOutputOnALostExecutorIsRedone(t *testing.T) {
	s := newScript(t, 1)
	s.submit(0, 0, 0, 1)
	s.end(0, "")
	s.send(backend.RemoveExecutor{Executor: 0})
	s.addExecutor("e1", 1, 2, s.record)
	s.run(time.Millisecond)
	s.expect("0.0/0 0.0/1 0.0/0 0.0/1", "redo 0")
}

func TestTooManyResultBytesAbortTheSet(t *testing.T) {
	s := newScript(t, 1)
	s.submit(0, 0, 0, 1, 2)
	for n := range 2 {
		s.post(s.launches[n].on, executor.StatusUpdate{Task: s.launches[n].ID, Result: task.Result{Value: make([]byte, 1024), Size: 1024}})
	}
	s.expect("0.0/0 0.0/1", "the results come to at least 2.0 KiB, over driver.maxResultSize (1.0 KiB): save them to files, or raise that setting")
}

func TestAnOversizedTaskIsNeverSent(t *testing.T) {
	s := newScript(t, 1)
	s.send(dag.SubmitTasks{Set: &dag.TaskSet{Partitions: []int{0}, Plan: make([]byte, 1<<20)}})
	s.expect("", "a task takes 1.0 MiB, over rpc.message.maxSize (4.0 KiB): use fewer partitions in its inputs, or raise that setting")
}

func TestAnExecutorIDHasOneLife(t *testing.T) {
	s := newScript(t, 1)
	s.addExecutor("twin", 0, 1, s.record)
	s.run(time.Millisecond)
	s.send(backend.RemoveExecutor{Executor: 0})
	s.addExecutor("ghost", 0, 1, s.record)
	s.submit(0, 0, 0)
	s.expect("", "the id 0 has been used", "the id 0 has been used")
}

func TestTheManagersAccountDecidesWhetherALossCounts(t *testing.T) {
	for _, excused := range []bool{true, false} {
		s := newScript(t, 1)
		s.submit(0, 0, 0)
		s.end(0, task.Errored)
		s.addExecutor("e1", 1, 1, s.record)
		s.send(rpcenv.Disconnected{Peer: s.launches[0].on, Err: io.EOF})
		s.expect("0.0/0 0.0/0")
		if excused {
			s.send(backend.RemoveExecutor{Executor: 0, Reason: "its worker left"})
		}
		if s.run(time.Minute); excused {
			s.expect("0.0/0 0.0/0 0.0/0")
		} else {
			s.expect("0.0/0 0.0/0", "partition 0 failed 2 times, last on executor 0: lost executor 0 on e0: EOF")
		}
	}
}
