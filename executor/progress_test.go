package executor

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// countingProgram reads records until it is told to stop.
type countingProgram struct {
	Program
	stop atomic.Bool
}

func (p *countingProgram) Run(t *Task) []byte {
	for !p.stop.Load() {
		t.Metrics.InputRecords++
	}
	return nil
}

func TestProgressShowsATasksRecordsOnlyWhileItRuns(t *testing.T) {
	env, err := rpcenv.New(rpcenv.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer env.Close(context.Background())
	fetch := func() map[task.ID]task.Metrics {
		progress, err := FetchProgress(t.Context(), env, "")
		if err != nil {
			t.Fatal(err)
		}
		return progress
	}
	counting, done := &countingProgram{}, make(chan []byte)
	program := ServeProgress(env, counting)
	go func() { done <- program.Run(&Task{Description: task.Description{ID: 7}}) }()
	for seen := int64(0); seen < 1000; {
		records := fetch()[7].InputRecords
		if records < seen {
			t.Fatalf("the records went from %d to %d", seen, records)
		}
		seen = records
	}
	counting.stop.Store(true)
	if <-done; len(fetch()) > 0 {
		t.Errorf("after its end: %v", fetch())
	}
}
