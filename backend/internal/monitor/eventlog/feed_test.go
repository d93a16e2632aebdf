package eventlog

import (
	"maps"
	"testing"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/dagscheduler"
)

func TestAStuckReaderHoldsNobodyUpAndLosesTasksBeforeJobs(t *testing.T) {
	stuck, free := make(chan struct{}), make(chan struct{})
	got, dropped := map[string]int{}, 0
	feed := NewFeed(func(events []actors.Event) {
		if len(got) == 0 {
			close(stuck)
			<-free
		}
		for _, e := range events {
			gap, _ := e.Value.(EventsDropped)
			got[nameOf(e.Value)]++
			dropped += gap.Count
		}
	})
	feed.Listen(actors.Event{Value: dagscheduler.JobStart{}})
	<-stuck // with no Flush
	for _, value := range []any{dagscheduler.TaskEnd{}, dagscheduler.JobEnd{}} {
		for range maxBacklog + 10 {
			feed.Listen(actors.Event{Value: value})
		}
	}
	close(free)
	feed.Flush()
	if want := map[string]int{"JobStart": 1, "TaskEnd": maxBacklog, "JobEnd": maxBacklog, "EventsDropped": 1}; !maps.Equal(got, want) || dropped != 20 {
		t.Errorf("got %v, and %d dropped", got, dropped)
	}
}
