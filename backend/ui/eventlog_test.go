package ui

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/dagscheduler"
)

func TestTheEventLogHoldsOneLineForEachEventBeforeItsClose(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events")
	log, err := NewEventLog(path, "app", "local", zerolog.Nop())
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
