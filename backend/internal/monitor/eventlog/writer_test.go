package eventlog

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/monitor/fakerun"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

func TestTheEventLogHoldsOneLineForEachEventBeforeItsClose(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events")
	log, err := Create(path, "app", "local", zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	at := time.Date(2030, 1, 2, 4, 0, 0, 0, time.FixedZone("", 3600))
	log.Listen(actors.Event{Time: at, Value: dagscheduler.JobEnd{Job: 3, Error: "two\nlines"}})
	log.Listen(actors.Event{Time: at, Value: dagscheduler.ResubmitFailedStages{}})
	if err := log.Close(); err != nil {
		t.Fatal(err)
	}
	log.Listen(actors.Event{Time: at, Value: dagscheduler.JobEnd{Job: 4}})
	const want = `{"event":"LogStart","version":1,"app":"app","master":"local"}
{"event":"JobEnd","time":"2030-01-02T03:00:00Z","job":3,"error":"two\nlines"}
{"event":"ResubmitFailedStages","time":"2030-01-02T03:00:00Z"}
`
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAFullDiskIsLoggedOnceAndReportedByClose(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("there is no /dev/full")
	}
	var warnings strings.Builder
	log, err := Create("/dev/full", "app", "local", zerolog.New(&warnings))
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		log.Listen(actors.Event{Value: dagscheduler.JobEnd{}})
		log.Flush()
	}
	if err := log.Close(); !errors.Is(err, syscall.ENOSPC) || strings.Count(warnings.String(), "no longer written") != 1 {
		t.Errorf("got %v after %s", err, &warnings)
	}
}

func TestOpeningAndClosingGiveUpOnAPipeThatNobodyReads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := createWithTimeout(path, time.Millisecond); err == nil || !strings.Contains(err.Error(), "start its reader first") {
		t.Errorf("with no reader, got %v", err)
	}
	idle, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer idle.Close()
	log, err := Create(path, "app", "local", zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	log.Listen(actors.Event{Value: dagscheduler.JobEnd{Error: strings.Repeat("more than a pipe holds", 100_000)}})
	if err := log.close(time.Millisecond); err == nil || !strings.Contains(err.Error(), path+" lacks its end") {
		t.Errorf("got %v", err)
	}
}

// BenchmarkEventLog is what a task's two events cost, on all goroutines together.
func BenchmarkEventLog(b *testing.B) {
	log, err := Create(os.DevNull, "app", "local", zerolog.Nop())
	if err != nil {
		b.Fatal(err)
	}
	run := fakerun.New(log.Listen)
	for partition := range b.N {
		if run.Task(task.StageAttempt{}, partition, task.Metrics{RunTime: 1234, InputRecords: 1}); partition%200 == 0 {
			log.Flush()
		}
	}
	if err := log.Close(); err != nil {
		b.Fatal(err)
	}
}
