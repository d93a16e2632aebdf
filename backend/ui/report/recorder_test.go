package report

import (
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// Package rdd tests the report on whole runs. These are the orders of events that
// only real processes give, and the runs that would take too long.

type script struct {
	*Recorder
	now time.Time
}

func newScript(planned bool) *script {
	s := &script{NewRecorder(Config{Planned: planned, Timeout: 15 * time.Second}), time.Unix(1e9, 0)}
	s.then(dagscheduler.JobStart{}, dagscheduler.StageSubmitted{},
		backend.ExecutorAdded{Executor: 0, Host: "worker/0", Slots: 1}, backend.ExecutorAdded{Executor: 1, Host: "worker/1", Slots: 1})
	return s
}

// then publishes events a millisecond apart.
func (s *script) then(events ...any) {
	for _, e := range events {
		s.now = s.now.Add(time.Millisecond)
		s.Listen(actors.Event{Time: s.now, Value: e})
	}
}

func launch(id task.ID, partition int, on task.ExecutorID) backend.TaskStart {
	return backend.TaskStart{Launched: taskscheduler.Launched{TaskInfo: dagscheduler.TaskInfo{Task: id, Partition: partition, Executor: on}}}
}

func end(id task.ID, failure task.FailureKind) dagscheduler.TaskEnd {
	return dagscheduler.TaskEnd{TaskInfo: dagscheduler.TaskInfo{Task: id}, Failure: failure}
}

func TestAFaultThatIsAnnouncedAfterItsEffectsIsChargedWithThem(t *testing.T) {
	s := newScript(true)
	s.then(launch(0, 0, 0), backend.ExecutorRemoved{Executor: 0}, launch(1, 0, 1), end(0, task.ExecutorLost),
		fault.FaultInjected{Fault: fault.Kill, Target: "executor/0"}, end(1, ""), dagscheduler.JobEnd{})
	r := s.Finish(nil, nil).summary
	kill := r.Faults[0]
	if kill.Lost.String() != "executor/0, 1 running task" || kill.Again.Tasks != 1 || kill.Noticed.After != 0 || r.Unattributed.Any() {
		t.Errorf("got %+v, and unattributed %+v", kill, r.Unattributed)
	}
	if at := kill.Landings[0].At; at != 8*time.Millisecond {
		t.Errorf("it landed at %v, as the ninth event", at)
	}
}

func TestACrashIsNotChargedToAFaultThatCannotExplainIt(t *testing.T) {
	for name, e := range map[string]fault.FaultInjected{
		"another machine":  {Fault: fault.Kill, Target: "worker/1"},
		"a brief outage":   {Fault: fault.Partition, Target: "worker/0", Duration: time.Second},
		"a recent outage":  {Fault: fault.Pause, Target: "executor/0"},
		"a lost message":   {Fault: fault.Drop, Target: "executor/0", Message: "StatusUpdate", Receiver: "driver"},
		"a harmless fault": {Fault: fault.Slow, Target: "executor/0"},
	} {
		s := newScript(true)
		s.then(e, backend.ExecutorRemoved{Executor: 0}, dagscheduler.JobEnd{})
		if r := s.Finish(nil, nil).summary; r.Faults[0].Any() || r.Faults[0].Noticed != nil || len(r.Unattributed.Lost.Executors) != 1 {
			t.Errorf("%s: got %+v", name, r.Faults[0])
		}
	}
}

func TestOfTwoFaultsThatFitTheOtherIsSaidToOverlap(t *testing.T) {
	s := newScript(true)
	s.then(fault.FaultInjected{Rule: 0, Fault: fault.Partition, Target: "worker/0"}, fault.FaultInjected{Rule: 1, Fault: fault.Kill, Target: "executor/0"})
	s.now = s.now.Add(15 * time.Second)
	s.then(backend.ExecutorRemoved{Executor: 0}, dagscheduler.JobEnd{})
	r := s.Finish(nil, nil).summary
	if partition, kill := r.Faults[0], r.Faults[1]; partition.Any() || partition.Overlaps == nil || *partition.Overlaps != 1 || len(kill.Lost.Executors) != 1 {
		t.Errorf("got %+v and %+v", partition, kill)
	}
}

func TestWithoutAPlanOnlyRecentTasksAreRemembered(t *testing.T) {
	const tasks = 2*maxUnplanned + 10
	s := newScript(false)
	for i := range tasks {
		s.then(launch(task.ID(i), i, 0), end(task.ID(i), ""))
	}
	if kept := len(s.run.executors[0].attempts); kept != 10 {
		t.Errorf("%d tasks are remembered", kept)
	}
	s.Expect()
	s.then(launch(tasks, tasks, 0), fault.FaultInjected{Fault: fault.Kill, Target: "executor/0"}, backend.ExecutorRemoved{Executor: 0},
		end(tasks, task.ExecutorLost), launch(tasks+1, tasks, 1), end(tasks+1, ""), dagscheduler.JobEnd{})
	var text strings.Builder
	r := s.Finish(nil, nil)
	if err := r.WriteText(&text); err != nil || r.summary.Faults[0].Again.Tasks != 1 || !strings.Contains(text.String(), "The first 100,000 tasks") {
		t.Errorf("%v: %s", err, &text)
	}
	if size := unsafe.Sizeof(attempt{}); size > 64 {
		t.Errorf("a task takes %d bytes", size)
	}
}

func TestSanitizeDropsWhatWouldDifferInAReplay(t *testing.T) {
	got := sanitize("open /data/rdd-7-Q2W3E4R5/part-00001: gone\n\tmain.go:12")
	if want := "open /data/rdd-7-*/part-00001: gone"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
