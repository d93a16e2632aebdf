package backend_test

import (
	"testing"
	"time"

	"github.com/vonk/vonk/backend"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

func (s *script) submitPreferring(preferred ...dag.Preference) {
	set := &dag.TaskSet{Preferred: preferred, Plan: []byte("plan")}
	for partition := range preferred {
		set.Partitions = append(set.Partitions, partition)
	}
	s.send(dag.SubmitTasks{Set: set})
}

var onFirst = dag.Preference{Executors: []task.ExecutorID{0}}

func TestTasksGoToTheirExecutorOrHostAndDoNotWaitForOneThatIsNotThere(t *testing.T) {
	s := newScript(t, 1, 1, 1)
	s.submitPreferring(dag.Preference{Hosts: []string{"elsewhere"}}, dag.Preference{Hosts: []string{"e1"}}, onFirst)
	if len(s.launches) != 3 {
		t.Fatalf("launched %v", s.launches)
	}
	for _, l := range s.launches {
		if want := []string{"e2", "e1", "e0"}[l.Partition]; l.on.Name != want {
			t.Errorf("partition %d ran on %s, not %s", l.Partition, l.on.Name, want)
		}
	}
}

func TestATaskWaitsForItsBusyExecutorButNotForEver(t *testing.T) {
	s := newScript(t, 1, 1)
	s.submitPreferring(onFirst, onFirst)
	s.run(2900 * time.Millisecond)
	s.expect("0.0/0")
	s.run(3200 * time.Millisecond)
	s.expect("0.0/0 0.0/1")
}

func TestNobodyWaitsForALostExecutor(t *testing.T) {
	s := newScript(t, 1, 2)
	s.submitPreferring(onFirst, onFirst)
	s.send(backend.RemoveExecutor{Executor: 0})
	s.expect("0.0/0 0.0/0 0.0/1")
}
