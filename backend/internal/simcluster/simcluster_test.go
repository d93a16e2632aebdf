package simcluster

import (
	"fmt"
	"testing"
	"time"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/standalone"
)

func TestAWorkerThatRunsMoreThanItsCoresIsNoticed(t *testing.T) {
	for cores, want := range map[int]string{2: "<nil>", 1: "worker/0 ran executors with 2 cores, and has 1"} {
		c := New(Config{Executors: 1, Cores: 2}, standalone.ApplicationDescription{Name: "app", ExecutorMemory: 1 << 20, Platform: standalone.Platform})
		driver, err := backend.Start(t.Context(), backend.Config{Backend: c})
		if err != nil {
			t.Fatal(err)
		}
		c.Cores = cores // after the worker has offered two
		// A replacement takes only the cores of the executor that it replaces.
		c.World().AfterFunc(time.Second, func() { c.KillNow(0) })
		if err := c.World().Run(2 * time.Second); err != nil || c.Executor(1) == nil || fmt.Sprint(c.Overbooked()) != want {
			t.Errorf("with %d cores: %v, %v", cores, err, c.Overbooked())
		}
		if err := driver.Stop(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
	}
}
