package rdd_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/explore"
)

type exchange struct {
	Records        int64
	Maps, Reducers int
}

// exchanged shuffles numbers that do not compress. Repartition keeps the order in which they are read.
var exchanged = rdd.Define("exchanged", func(sc *rdd.Context, e exchange) rdd.RDD[uint64] {
	return rdd.Map(rdd.Range(sc, 0, e.Records, e.Maps), func(n int64) uint64 {
		x := uint64(n) * 0x9e3779b97f4a7c15
		return (x ^ x>>29) * 0xbf58476d1ce4e5b9
	}).Repartition(e.Reducers)
})

// startAll starts a cluster whose first job waits for every executor.
func startAll(t testing.TB, master string, settings ...string) *rdd.Context {
	return start(t, master, append(settings, "scheduler.minRegisteredResourcesRatio", "1")...)
}

func streamsServedByExecutors(sc *rdd.Context) (streams int64) {
	for node, sent := range rdd.SimulationOf(sc).Traffic() {
		if strings.HasPrefix(node, "executor") {
			streams += sent.Streams
		}
	}
	return streams
}

func sameAsLocally(t *testing.T, sc *rdd.Context, e exchange) {
	t.Helper()
	want := got(exchanged(start(t, local), e).Collect(t.Context())).ok(t)
	if !slices.Equal(got(exchanged(sc, e).Collect(t.Context())).ok(t), want) {
		t.Fatal("the records or their order differ from those on one executor")
	}
}

func TestAReducerAsksEachHolderOnce(t *testing.T) {
	for _, executors := range []int{8, 9, 10, 24} {
		sc, e := startAll(t, fmt.Sprintf("sim[%d,1]", executors)), exchange{20_000, 100, 60}
		sameAsLocally(t, sc, e)
		if streams := streamsServedByExecutors(sc); streams != int64(e.Reducers*(executors-1)) {
			t.Errorf("%d executors served %d streams", executors, streams)
		}
	}
}

func TestAReducerSpillsWhatItFetchesEarlyBeyondItsMemory(t *testing.T) {
	const executors, memory = 20, 256 << 10
	for _, master := range []string{"sim[20,1]", "local-cluster[11,1,64]"} {
		sc, e := startAll(t, master, "executor.memory", fmt.Sprint(memory, "b")), exchange{200_000, 3 * executors, 2}
		history := record(sc)
		sameAsLocally(t, sc, e)
		// Eight holders and the reducer's own executor are read in their turn, and a number takes over 8 bytes.
		least := e.Records*8*(executors-9)/executors - int64(e.Reducers)*memory/8
		if spilled := history.take().spilled; spilled == 0 || strings.HasPrefix(master, "sim") && spilled < least {
			t.Errorf("%s spilled %d bytes", master, spilled)
		}
	}
}

// With all map output gone, a reducer's failure shows which holder it has read first.
func TestReducersStartAtDifferentHolders(t *testing.T) {
	const executors = 20
	sc := startAll(t, "sim[20,1]")
	r := exchanged(sc, exchange{1000, executors, executors})
	got(r.Count(t.Context())).is(t, 1000)
	for i := range executors {
		got(0, sc.Inject(t.Context(), fault.Rule{Do: fault.LoseShuffle, Target: fmt.Sprint("executor/", i)})).ok(t)
	}
	first := map[task.ExecutorID]bool{}
	rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
		if end, ok := e.Value.(dagscheduler.TaskEnd); ok && end.Holder != nil && end.StageAttempt == 0 {
			first[*end.Holder] = true
		}
	})
	if got(r.Count(t.Context())).is(t, 1000); len(first) < executors/2 {
		t.Fatalf("the reducers began at only %d holders", len(first))
	}
}

func TestAFailedFetchAmongManyHoldersNamesTheMapAndItsHolder(t *testing.T) {
	const maps = 33
	dir := t.TempDir()
	sc := startAll(t, "local-cluster[11,1,64]", "executor.memory", "64k", "local.dir", dir)
	var mu sync.Mutex
	var writers [maps]dagscheduler.TaskInfo
	var failures []dagscheduler.TaskEnd
	rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
		mu.Lock()
		defer mu.Unlock()
		if end, ok := e.Value.(dagscheduler.TaskEnd); ok && end.Failure != "" {
			failures = append(failures, end)
		} else if end.Metrics.ShuffleWriteBytes > 0 {
			writers[end.Partition] = end.TaskInfo
		}
	})
	r := exchanged(sc, exchange{20_000, maps, 1})
	want := got(r.Collect(t.Context())).ok(t)
	// The reducer reads the maps of some holders early, and those of the others in their turn.
	for victim := task.ExecutorID(0); victim < 11; victim += 2 {
		mu.Lock()
		var lost dagscheduler.TaskInfo
		for _, writer := range writers {
			if writer.Executor == victim || lost == (dagscheduler.TaskInfo{}) {
				lost = writer
			}
		}
		failures = nil
		mu.Unlock()
		for _, path := range got(filepath.Glob(filepath.Join(dir, "*", fmt.Sprintf("shuffle-*-%d.*", lost.Task)))).ok(t) {
			got(0, os.Remove(path)).ok(t)
		}
		got(r.Collect(t.Context())).is(t, want)
		mu.Lock()
		if len(failures) != 1 || *failures[0].Holder != lost.Executor || !strings.Contains(failures[0].Error, fmt.Sprintf("of map %d of", lost.Partition)) {
			t.Errorf("without the output of %+v, got %+v", lost, failures)
		}
		mu.Unlock()
	}
}

func TestAShuffleAmongManyHoldersSurvivesDrawnFaults(t *testing.T) {
	for _, options := range [][]rdd.Option{nil, {rdd.Set("executor.memory", "32k"), rdd.Set("sim.bandwidth", "100Mbit")}} {
		config := explore.Config{Executors: 13, Cores: 1, Seeds: *explored, FirstSeed: *firstExplored, Parallel: runtime.GOMAXPROCS(0), Options: options}
		summary := got(explore.Seeds(t.Context(), config, func(ctx context.Context, sc *rdd.Context) ([]int64, error) {
			return nextRound(sc, numbers(sc, span{0, 20_000, 26})).Collect(ctx)
		})).ok(t)
		if t.Log("\n", summary); summary.Violation != nil || summary.Recoveries == 0 {
			t.Fatalf("%d recoveries, %v", summary.Recoveries, summary.Violation)
		}
	}
}
