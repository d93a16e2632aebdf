package rdd_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/rddtest"
)

const fallbackPath = "storage.decommission.fallbackStorage.path"

func movedFiles(t *testing.T, dir string) []string {
	return got(filepath.Glob(filepath.Join(dir, "*", "shuffle-*", "*"))).ok(t)
}

func withAndWithoutTheService(t *testing.T, test func(t *testing.T, dir string, settings ...string)) {
	for _, service := range []string{"false", "true"} {
		t.Run("shuffle service "+service, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			test(t, dir, fallbackPath, dir, "shuffle.service.enabled", service)
		})
	}
}

func TestDrainsToFallbackStorageRepeatNoTaskOfAChain(t *testing.T) {
	withAndWithoutTheService(t, func(t *testing.T, dir string, settings ...string) {
		sc := start(t, "sim[20,2]", settings...)
		history, drained := record(sc), 0
		rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
			if _, ok := e.Value.(backend.ExecutorRemoved); ok {
				drained++
			}
		})
		// Each worker is back after the 30 s that a drain may take.
		const period, away = 10 * time.Second, 31 * time.Second
		for i := range int(lossesLast / period) {
			rule := fault.Rule{At: time.Duration(i+1) * period, Do: fault.Drain, Target: "worker/" + strconv.Itoa(inTurn(i)), For: away}
			got(0, sc.Inject(t.Context(), rule)).ok(t)
		}
		longChain.run(t, sc).is(t, longChain.sum())
		got(history.take().tasks, nil).is(t, longChain.tasks())
		took := rdd.SimulationOf(sc).World().Elapsed()
		if t.Logf("%d executors drained in %v", drained, took); took >= lossesLast || drained < int(took/period)-1 {
			t.Error("the drains did not go on for the whole job")
		}
		if len(movedFiles(t, dir)) == 0 {
			t.Error("nothing was moved")
		}
		got(0, sc.Stop()).ok(t)
		got(os.ReadDir(dir)).is(t, nil)
	})
}

// drainAfterAJob returns a dataset whose shuffle was written by three workers, of which one has since drained.
func drainAfterAJob(t *testing.T, sc *rdd.Context, c chainShape) rdd.RDD[int64] {
	numbers := slowChain(sc, c)
	got(numbers.Count(t.Context())).is(t, c.records())
	got(0, sc.Inject(t.Context(), fault.Rule{Do: fault.Drain, Target: "worker/0"})).ok(t)
	pass(t, sc, time.Minute)
	return numbers
}

func TestALaterJobReadsMovedOutputOrComputesItAgain(t *testing.T) {
	c := chainShape{1, 6, time.Second}
	for name, spoil := range map[string]func(path string) error{
		"intact":  nil,
		"missing": os.Remove,
		"cut":     func(path string) error { return os.Truncate(path, 100) },
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutTheService(t, func(t *testing.T, dir string, settings ...string) {
				sc := start(t, sim, settings...)
				numbers, mapTasks, want := drainAfterAJob(t, sc, c), 0, 0
				files := movedFiles(t, dir)
				if got(len(files), nil).is(t, 1); spoil != nil {
					got(0, spoil(files[0])).ok(t)
					want = 2
				}
				rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
					if stage, ok := e.Value.(dagscheduler.StageSubmitted); ok && stage.Shuffle != nil {
						mapTasks += stage.Tasks
					}
				})
				got(sumOf(got(numbers.Collect(t.Context())).ok(t)), nil).is(t, c.sum())
				got(mapTasks, nil).is(t, want)
			})
		})
	}
}

func TestAReleasedShuffleLeavesFallbackStorage(t *testing.T) {
	dir := t.TempDir()
	sc := start(t, sim, fallbackPath, dir)
	drainAfterAJob(t, sc, chainShape{1, 6, time.Second})
	folder := filepath.Base(filepath.Dir(movedFiles(t, dir)[0]))
	shuffle := task.ShuffleID(got(strconv.Atoi(folder[len("shuffle-"):])).ok(t))
	// A simulation does not listen to the garbage collector.
	rdd.DriverOf(sc).Env.System().Send(actors.Ref{Name: dagscheduler.Name}, dagscheduler.RDDReleased{Shuffle: shuffle})
	pass(t, sc, time.Second)
	got(movedFiles(t, dir), nil).is(t, nil)
}

func TestADrainWhoseMoveFailsCostsOnlyItsOutput(t *testing.T) {
	withAndWithoutTheService(t, func(t *testing.T, dir string, settings ...string) {
		sc, c := start(t, sim, settings...), chainShape{1, 6, time.Second}
		got(0, os.RemoveAll(dir)).ok(t)
		got(sumOf(got(drainAfterAJob(t, sc, c).Collect(t.Context())).ok(t)), nil).is(t, c.sum())
	})
}

// The worker's 30 s are over while reducers that were told of its executor have yet to start.
func TestAStageThatOutlastsADrainGoesOnFromFallbackStorage(t *testing.T) {
	sc, c, mapTasks := start(t, sim, fallbackPath, t.TempDir()), chainShape{1, 30, 10 * time.Second}, 0
	rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
		if end, ok := e.Value.(dagscheduler.TaskEnd); ok && end.Stage == 0 {
			mapTasks++
		}
	})
	history := record(sc)
	got(0, sc.Inject(t.Context(), fault.Rule{At: 51 * time.Second, Do: fault.Drain, Target: "worker/0"})).ok(t)
	c.run(t, sc).is(t, c.sum())
	got([]int{mapTasks, history.take().stages}, nil).is(t, []int{30, 3})
}

func TestFallbackStorageThatTakesNoFilesIsRefusedAtTheStart(t *testing.T) {
	for path, cause := range map[string]string{os.DevNull + "/a": "not a directory", "nowhere://bucket": "cannot reach nowhere://", "s3://": "names no bucket"} {
		got(rdd.NewContext(rdd.Master(sim), rdd.Set(fallbackPath, path))).fails(t, fallbackPath, cause)
	}
}

// Most drawn plans with a drain also get fallback storage. Here all do.
func TestDrawnFaultsLeaveFallbackStorageRightAndEmpty(t *testing.T) {
	dir, c := t.TempDir(), chainShape{3, 8, 50 * time.Millisecond}
	rddtest.Explore(t, 150, func(ctx context.Context, sc *rdd.Context) ([]int64, error) {
		return slowChain(sc, c).Collect(ctx)
	}, rdd.Set(fallbackPath, dir))
	got(os.ReadDir(dir)).is(t, nil)
}

// Far more holders than a reducer streams from at once, of which half are files in fallback storage.
func TestReducersKeepTheOrderOfRecordsFromManyWorkersAndMovedFiles(t *testing.T) {
	const workers = 40
	c := chainShape{1, 3 * workers, time.Millisecond}
	want := got(slowChain(start(t, "local[2]"), c).Collect(t.Context())).ok(t)
	withAndWithoutTheService(t, func(t *testing.T, dir string, settings ...string) {
		sc := simulate(t, workers, 1, settings...)
		numbers := slowChain(sc, c)
		got(numbers.Collect(t.Context())).is(t, want)
		for worker := range workers / 2 {
			got(0, sc.Inject(t.Context(), fault.Rule{Do: fault.Drain, Target: "worker/" + strconv.Itoa(worker)})).ok(t)
			pass(t, sc, time.Second)
		}
		got(len(movedFiles(t, dir)), nil).is(t, workers/2)
		history := record(sc)
		got(numbers.Collect(t.Context())).is(t, want)
		got(history.take().tasks, nil).is(t, c.Partitions)
	})
}

// drainWorkers drains the first n workers a millisecond apart, and waits until they are gone.
func drainWorkers(t *testing.T, sc *rdd.Context, n int) {
	for i := range n {
		got(0, sc.Inject(t.Context(), fault.Rule{Do: fault.Drain, Target: "worker/" + strconv.Itoa(i)})).ok(t)
		pass(t, sc, time.Millisecond)
	}
	pass(t, sc, time.Minute)
}

func TestWorkersThatAllDrainAtOnceMoveEachOutputOnce(t *testing.T) {
	withAndWithoutTheService(t, func(t *testing.T, dir string, settings ...string) {
		sc, c, lost := start(t, "sim[4,1]", settings...), chainShape{6, 4, time.Second}, 0
		rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
			if outputs, ok := e.Value.(dagscheduler.OutputsLost); ok {
				lost += outputs.MapOutputs
			}
		})
		c.run(t, sc).is(t, c.sum())
		drainWorkers(t, sc, 4)
		got([]int{len(movedFiles(t, dir)), lost}, nil).is(t, []int{4 * c.Shuffles, 0})
	})
}

func TestAnotherWorkersExecutorMovesTheOutputOfAWorkerWhoseOwnHasDied(t *testing.T) {
	dir := t.TempDir()
	sc, c := start(t, sim, fallbackPath, dir, "shuffle.service.enabled", "true"), chainShape{1, 6, time.Second}
	c.run(t, sc).is(t, c.sum())
	got(0, sc.Inject(t.Context(), fault.Rule{Do: fault.Kill, Target: "executor/0"})).ok(t)
	drainWorkers(t, sc, 1)
	got(len(movedFiles(t, dir)), nil).is(t, 1)
}

// A lone reducer finds only one missing file in each attempt.
func TestAJobOutlastsMoreMissingFilesThanItHasAttempts(t *testing.T) {
	dir := t.TempDir()
	sc := start(t, "sim[8,1]", fallbackPath, dir, "task.maxAttemptsWithoutProgress", "4")
	numbers := slowChain(sc, chainShape{1, 8, time.Second})
	want := got(numbers.Take(t.Context(), 10)).ok(t)
	drainWorkers(t, sc, 7)
	files := movedFiles(t, dir)
	got(len(files), nil).is(t, 7)
	for _, file := range files {
		got(0, os.Remove(file)).ok(t)
	}
	got(numbers.Take(t.Context(), 10)).is(t, want)
}
