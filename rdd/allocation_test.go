package rdd_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/explore"
)

func dynamic(settings ...string) []string {
	settings = append(settings, "enabled", "true", "schedulerBacklogTimeout", "10ms", "executorIdleTimeout", "30ms")
	for i := 0; i < len(settings); i += 2 {
		settings[i] = "dynamicAllocation." + settings[i]
	}
	return settings
}

var gatedProcesses = rdd.Define("gated-processes", func(sc *rdd.Context, g gated) rdd.RDD[int] {
	return rdd.Map(gatedNumbers(sc, g), func(int64) int { return os.Getpid() })
})

func TestProcessesComeWithABacklogAndGoWhenIdle(t *testing.T) {
	sc := start(t, "local-cluster[3,1,512]", append(dynamic("maxExecutors", "2"), "task.maxFailures", "1")...)
	starts, removed := events[backend.TaskStart](sc), events[backend.ExecutorRemoved](sc)
	var earlier []int
	for round := range 2 {
		gate := filepath.Join(t.TempDir(), "gate")
		job := inBackground(t.Context(), gatedProcesses(sc, gated{6, gate}).Collect)
		_, _ = <-starts, <-starts
		got(0, os.WriteFile(gate, nil, 0o600)).ok(t)
		pids := slices.Compact(slices.Sorted(slices.Values(job().ok(t))))
		if later := soFar(starts); len(pids) != 2 || len(later) != 4 {
			t.Fatalf("in round %d, the processes %v ran 2 tasks and then %v", round, pids, later)
		}
		for range pids {
			if e := <-removed; !e.Released {
				t.Fatalf("got %+v, want a release", e)
			}
		}
		// The maximum lets no new process start before an old one has ended.
		if slices.ContainsFunc(earlier, func(pid int) bool { return syscall.Kill(pid, 0) == nil }) {
			t.Errorf("one of the released processes %v is alive", earlier)
		}
		earlier = pids
	}
}

func TestRandomPipelinesSurviveDrawnFaultsWhileExecutorsComeAndGo(t *testing.T) {
	dir := t.TempDir()
	var released atomic.Int64
	for n := *firstExplored; n < *firstExplored+uint64(*explored+1)/2; n++ {
		settings := dynamic("minExecutors", strconv.Itoa(int(n%3/2)))
		if n%2 == 0 {
			settings = append(settings, dynamic("cachedExecutorIdleTimeout", "30ms", "shuffleTracking.timeout", "30ms")...)
		}
		config := explore.Config{Executors: 2 + int(n%3), Cores: 1, Seeds: 10, FirstSeed: 10 * n, Parallel: runtime.GOMAXPROCS(0)}
		for pair := range slices.Chunk(settings, 2) {
			config.Options = append(config.Options, rdd.Set(pair[0], pair[1]))
		}
		summary := got(explore.Seeds(t.Context(), config, func(ctx context.Context, sc *rdd.Context) (read twoReadings, err error) {
			removed := events[backend.ExecutorRemoved](sc)
			r, want, story := randomPipeline(sc, 5<<32+n, dir)
			if read.First, err = r.Collect(ctx); err != nil {
				return read, err
			} else if !slices.Equal(sorted(read.First), want) {
				t.Errorf("%s gave %d rows, not these %d", story, len(read.First), len(want))
			}
			if err := rdd.SimulationOf(sc).World().Run(time.Duration(20+n%5*10) * time.Millisecond); err != nil {
				return read, err
			}
			records := rdd.NewCounter(sc, "records")
			read.Second, err = countRows(sc, counting{r, records}).Collect(ctx)
			read.Counted = records.Value()
			released.Add(int64(len(slices.DeleteFunc(soFar(removed), func(e backend.ExecutorRemoved) bool { return !e.Released }))))
			return read, err
		})).ok(t)
		if summary.Violation != nil {
			t.Fatalf("with -explore 1 -explore-from %d, %v", n, summary.Violation)
		}
	}
	if t.Log(released.Load(), " executors were released"); released.Load() == 0 {
		t.Fatal("no executor was ever released")
	}
}
