package ui

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// watch returns a Progress, and a function that gives it events and a moment of
// the test's virtual time, and then checks what it has written.
func watch(t *testing.T) (*Progress, func(want string, events ...any)) {
	var terminal strings.Builder
	p := NewProgress(&terminal)
	return p, func(want string, events ...any) {
		t.Helper()
		for _, e := range events {
			p.Listen(actors.Event{Value: e})
		}
		time.Sleep(redrawEvery)
		synctest.Wait()
		p.drawing.Lock()
		defer p.drawing.Unlock()
		if terminal.String() != want {
			t.Errorf("got %q, want %q", terminal.String(), want)
		}
		terminal.Reset()
	}
}

func drawn(line string) string { return eraseLine + wrapOff + line + wrapOn + "\r" }

func ended(attempt, partition int, failure task.FailureKind) dagscheduler.TaskEnd {
	return dagscheduler.TaskEnd{TaskInfo: dagscheduler.TaskInfo{StageAttempt: attempt, Partition: partition}, Failure: failure}
}

func TestBarsCountEachPartitionOnceAndLeaveNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, expect := watch(t)
		expect(drawn("stage 0 [======                  ] 1/4  Count"), dagscheduler.StageSubmitted{Attempt: 1, Name: "Count", Tasks: 4},
			ended(1, 0, ""), ended(1, 0, ""), ended(1, 1, task.Errored), ended(0, 2, ""))
		expect(drawn("stage 0 [===         ] 1/4  stage 1 [            ] 0/2"), dagscheduler.StageSubmitted{Stage: 1, Tasks: 2})
		if err := p.Close(); err != nil {
			t.Error(err)
		}
		expect(eraseLine)
		expect("")
	})
}

func TestAQuickJobGetsNoBars(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, expect := watch(t)
		expect("", dagscheduler.StageSubmitted{Tasks: 1}, dagscheduler.StageCompleted{})
		p.Settle()
		expect("")
	})
}
