package rdd_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/rdd"
)

// events passes on each event of type E. It has room for all that a test causes.
func events[E any](sc *rdd.Context) <-chan E {
	passed := make(chan E, 1<<12)
	rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
		if event, ok := e.Value.(E); ok {
			passed <- event
		}
	})
	return passed
}

func soFar[E any](passed <-chan E) (all []E) {
	for len(passed) > 0 {
		all = append(all, <-passed)
	}
	return all
}

// inBackground returns a function that waits for the action.
func inBackground[R any](ctx context.Context, action func(context.Context) (R, error)) func() outcome[R] {
	done := make(chan outcome[R], 1)
	go func() { done <- got(action(ctx)) }()
	return func() outcome[R] { return <-done }
}

type gated struct {
	Partitions int
	// Gate is a file that the tasks wait for, if it is not empty.
	Gate string
}

var gatedNumbers = rdd.Define("gated-numbers", func(sc *rdd.Context, g gated) rdd.RDD[int64] {
	return rdd.Range(sc, 0, int64(g.Partitions), g.Partitions).TryFilter(func(tc tc, _ int64) (bool, error) {
		for g.Gate != "" {
			if _, err := os.Stat(g.Gate); err == nil {
				break
			} else if err := actors.Sleep(tc, time.Millisecond); err != nil {
				return false, err
			}
		}
		return true, nil
	})
})

func TestAShortJobOvertakesALongOneOnlyInAPoolOfItsOwn(t *testing.T) {
	const long = 40
	for mode, overtakes := range map[string]bool{"FAIR": true, "FIFO": false} {
		t.Run(mode, func(t *testing.T) {
			sc := start(t, cluster, "scheduler.mode", mode, "scheduler.pool.short", "minShare=1")
			starts, stages := events[backend.TaskStart](sc), events[dagscheduler.StageSubmitted](sc)
			gate := filepath.Join(t.TempDir(), "gate")
			first := inBackground(t.Context(), gatedNumbers(sc, gated{long, gate}).Count)
			launched := []backend.TaskStart{<-starts, <-starts}
			second := inBackground(rdd.InPool(t.Context(), "short"), gatedNumbers(sc, gated{Partitions: 2}).Count)
			_, short := <-stages, <-stages
			got(0, os.WriteFile(gate, nil, 0o600)).ok(t)
			second().is(t, 2)
			first().is(t, long)

			launched = append(launched, soFar(starts)...)
			if last := launched[len(launched)-1]; (last.Stage != short.Stage) != overtakes {
				t.Fatalf("the short job has stage %d, and the tasks began in this order: %v", short.Stage, launched)
			}
		})
	}
}

// On executor 0, a task takes until it is killed.
var slowOnFirstExecutor = rdd.Define("slow-on-first-executor", func(sc *rdd.Context, n int64) rdd.RDD[rdd.Pair[int64, int64]] {
	numbers := rdd.Range(sc, 0, n, 10).TryFilter(func(tc tc, n int64) (bool, error) {
		if tc.Executor() == 0 && n%10 == 0 {
			return false, actors.Sleep(tc, time.Hour)
		}
		return true, nil
	})
	return rdd.SortByKey(rdd.ReduceByKey(byRemainder(numbers, 2), add))
})

func TestSpeculationRescuesAStageFromASlowExecutor(t *testing.T) {
	for _, master := range []string{"sim[2,1]", cluster} {
		t.Run(master, func(t *testing.T) {
			sc := start(t, master, "speculation", "true", "scheduler.minRegisteredResourcesRatio", "1")
			starts := events[backend.TaskStart](sc)
			got(slowOnFirstExecutor(sc, 100).Collect(t.Context())).is(t, sumsOfHundred)
			if !slices.ContainsFunc(soFar(starts), func(s backend.TaskStart) bool { return s.Speculative && s.Stage == 0 && s.Executor == 1 }) {
				t.Fatal("no copy was launched on the good executor")
			}
		})
	}
}

// Every first attempt writes its whole output, and is then too slow to report it.
var writtenTwice = rdd.Define("written-twice", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
	return rdd.MapPartitions(rdd.Range(sc, 0, 4, 2), func(tc tc, numbers iter.Seq[int64], emit func(int64) bool) error {
		if numbers(emit); tc.Partition() == 1 && tc.Attempt() == 0 {
			actors.Spend(tc, time.Minute)
		}
		return nil
	})
})

func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, entry := range got(os.ReadDir(dir)).ok(t) {
		files[entry.Name()] = string(got(os.ReadFile(filepath.Join(dir, entry.Name()))).ok(t))
	}
	return files
}

var fourNumbersSaved = map[string]string{"_SUCCESS": "", "part-00000": "0\n1\n", "part-00001": "2\n3\n"}

func TestOfTwoAttemptsThatBothWroteOnlyOneIsPublished(t *testing.T) {
	for _, cause := range []string{"speculation", "a lost executor"} {
		t.Run(cause, func(t *testing.T) {
			sc := start(t, sim, "speculation", fmt.Sprint(cause == "speculation"))
			rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
				if s, ok := e.Value.(backend.TaskStart); ok && s.Partition == 1 && s.Attempt == 0 && cause != "speculation" {
					killAfter(sc, time.Second, s.Executor)
				}
			})
			starts, dir := events[backend.TaskStart](sc), filepath.Join(t.TempDir(), "out")
			got(0, writtenTwice(sc, struct{}{}).SaveAsTextFile(t.Context(), dir)).ok(t)
			got(filesIn(t, dir), nil).is(t, fourNumbersSaved)
			got(len(starts), nil).is(t, 3)
		})
	}
}

var slowEffects = rdd.Define("slow-effects", func(sc *rdd.Context, _ struct{}) rdd.Job[struct{}] {
	return rdd.Foreach(writtenTwice(sc, struct{}{}), func(tc, int64) error { return nil })
})

func TestForeachIsNeverSpeculated(t *testing.T) {
	sc := start(t, sim, "speculation", "true")
	starts := events[backend.TaskStart](sc)
	got(slowEffects(sc, struct{}{}).Run(t.Context())).ok(t)
	got(len(starts), nil).is(t, 2)
}

func TestCancellingAGroupSparesOtherJobsAndTheStageThatTheyShare(t *testing.T) {
	sc := start(t, local)
	jobs, gate := events[dagscheduler.JobStart](sc), filepath.Join(t.TempDir(), "gate")
	shared, starts := gatedNumbers(sc, gated{2, gate}).Repartition(1), events[backend.TaskStart](sc)
	doomed := inBackground(rdd.InGroup(t.Context(), "a"), shared.Count)
	got((<-jobs).Group, nil).is(t, "a")
	spared := inBackground(rdd.InGroup(t.Context(), "b"), shared.Count)
	<-jobs
	sc.CancelGroup("nobody's")
	sc.CancelGroup("a")
	if err := doomed().err; !errors.Is(err, rdd.ErrCancelled) {
		t.Fatalf("got %v", err)
	}
	got(0, os.WriteFile(gate, nil, 0o600)).ok(t)
	spared().is(t, 2)
	got(len(starts), nil).is(t, 3)
}

func TestCancellingAGroupEndsAStreamBetweenItsJobs(t *testing.T) {
	sc := start(t, local)
	var seen []error
	for _, err := range rdd.Range(sc, 0, 3, 3).All(rdd.InGroup(t.Context(), "stream")) {
		seen = append(seen, err)
		sc.CancelGroup("stream")
	}
	if len(seen) != 2 || seen[0] != nil || !errors.Is(seen[1], rdd.ErrCancelled) {
		t.Fatalf("got %v", seen)
	}
}

func TestRunningTasksNeverShareAnAddressOrExceedTheCores(t *testing.T) {
	for _, c := range []struct {
		settings []string
		slots    int
	}{
		{[]string{"task.cpus", "3", "executor.resource.gpu.amount", "8"}, 2},
		{[]string{"executor.resource.gpu.amount", "7"}, 3},
	} {
		sc := start(t, "local[7]", append(c.settings, "task.resource.gpu.amount", "2")...)
		var inUse, everUsed sync.Map
		var arrived atomic.Int64
		full := make(chan struct{})
		job := rdd.Foreach(rdd.Range(sc, 0, 30, 30), func(tc tc, _ int64) error {
			for _, address := range tc.Resources("gpu") {
				if _, taken := inUse.Swap(address, true); taken {
					return fmt.Errorf("gpu %s is in use", address)
				}
				everUsed.Store(address, true)
				defer inUse.Delete(address)
			}
			if arrived.Add(1) == int64(c.slots) {
				close(full)
			}
			<-full
			return nil
		})
		got(job.Run(t.Context())).ok(t)
		used := 0
		for range everUsed.Range {
			used++
		}
		got(used, nil).is(t, 2*c.slots)
	}
}

var addressesSeen = rdd.Define("addresses-seen", func(sc *rdd.Context, tasks int) rdd.RDD[string] {
	return rdd.Sort(rdd.Distinct(rdd.TryFlatMap(rdd.Range(sc, 0, int64(tasks), tasks), func(tc tc, _ int64) ([]string, error) {
		return tc.Resources("gpu"), nil
	})))
})

func TestEachWorkerOfABuiltInClusterHasAddressesOfItsOwn(t *testing.T) {
	for _, master := range []string{"sim[2,1]", cluster} {
		sc := start(t, master, "task.resource.gpu.amount", "1", "scheduler.minRegisteredResourcesRatio", "1")
		got(addressesSeen(sc, 2).Collect(t.Context())).is(t, []string{"0", "1"})
	}
}

var stubborn = rdd.Define("stubborn", func(sc *rdd.Context, started string) rdd.Job[struct{}] {
	return rdd.Foreach(rdd.Range(sc, 0, 1, 1), func(tc, int64) error {
		err := os.WriteFile(started, nil, 0o600)
		for ; err == nil; _, err = os.Stat(started) { // until the test's folder is removed
			time.Sleep(time.Millisecond)
		}
		return nil
	})
})

func TestATaskThatIgnoresItsKillGivesUpItsSlot(t *testing.T) {
	for _, master := range []string{"local[1]", "local-cluster[1,1,256]"} {
		t.Run(master, func(t *testing.T) {
			sc := start(t, master, "task.reaper.killTimeout", "50ms")
			started := filepath.Join(t.TempDir(), "started")
			stuck := inBackground(t.Context(), stubborn(sc, started).Run)
			awaitFile(t, started)
			sc.CancelAll()
			stuck().fails(t, "cancelled")
			got(gatedNumbers(sc, gated{Partitions: 3}).Count(t.Context())).is(t, 3)
		})
	}
}

func awaitFile(t *testing.T, path string) {
	for _, err := os.Stat(path); err != nil; _, err = os.Stat(path) {
		got(0, actors.Sleep(t.Context(), time.Millisecond)).ok(t)
	}
}

var failingOnFirstExecutor = rdd.Define("failing-on-first-executor", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
	return rdd.Range(sc, 0, 8, 8).TryFilter(func(tc tc, _ int64) (bool, error) {
		if tc.Executor() == 0 {
			return false, errors.New("bad disk")
		}
		actors.Spend(tc, time.Second)
		return true, nil
	})
})

func TestExclusionRescuesAJobFromABadExecutor(t *testing.T) {
	got(failingOnFirstExecutor(start(t, "sim[2,1]"), struct{}{}).Count(t.Context())).fails(t, "failed 4 times", "bad disk")

	sc := start(t, "sim[2,1]", "excludeOnFailure.enabled", "true")
	got(failingOnFirstExecutor(sc, struct{}{}).Count(t.Context())).is(t, 8)
	starts := events[backend.TaskStart](sc)
	got(failingOnFirstExecutor(sc, struct{}{}).Count(t.Context())).is(t, 8)
	got(len(starts), nil).is(t, 8)
}
