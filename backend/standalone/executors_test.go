package standalone

import (
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/executor"
)

func TestAnExecutorThatEndsIsReportedAndReplacedUnderANewID(t *testing.T) {
	for code, appsFault := range map[int]bool{-1: true, 2: true, executor.ExitLostPeer: false, executor.ExitSignalled: false} {
		r := newCluster(t, MasterConfig{}, 2)
		driver, w := r.submit(ApplicationDescription{}), r.workers[0]
		w.exit(w.alive[0], executor.Exit{Code: code, Reason: "why"})
		r.run(moment)
		if want := []backend.RemoveExecutor{{Executor: 0, Reason: "why", AppsFault: appsFault}}; !slices.Equal(driver.removed, want) {
			t.Errorf("after exit code %d the driver heard %v, want %v", code, driver.removed, want)
		}
		if len(w.alive) != 1 || w.alive[0].Executor != 1 {
			t.Errorf("the worker runs %v, want executor 1", w.alive)
		}
	}
}

func TestAnExecutorThatTheDriverGivesUpIsReplaced(t *testing.T) {
	r := newCluster(t, MasterConfig{}, 2)
	r.submit(ApplicationDescription{}).system.Send(client, backend.ReplaceExecutor{Executor: 0})
	r.run(moment)
	if alive := r.workers[0].alive; len(alive) != 1 || alive[0].Executor != 1 {
		t.Errorf("the worker runs %v, want executor 1", alive)
	}
}

func TestACrashLoopEndsTheApplicationWithTheCause(t *testing.T) {
	for cause, exit := range map[string]executor.Exit{
		"panic: at once":  {Code: 2, Reason: "panic: at once"},
		"set driver.host": {Code: executor.ExitDriverUnreachable},
	} {
		r := newCluster(t, MasterConfig{}, 2)
		r.workers[0].crash = &exit
		driver := r.submit(ApplicationDescription{})
		r.run(30 * time.Second)
		r.wantError(driver.end, cause)
		r.wantCores(0)
		if got := r.workers[0].launches; got != maxFailedStarts {
			t.Errorf("%d launches, want %d", got, maxFailedStarts)
		}
	}
}

func TestACrashLoopOnManyWorkersEndsToo(t *testing.T) {
	r := newCluster(t, MasterConfig{}, slices.Repeat([]int{4}, 12)...)
	for _, w := range r.workers {
		w.crash = &executor.Exit{Code: 2, Reason: "panic: at once"}
	}
	driver := r.submit(ApplicationDescription{ExecutorCores: 1, MaxCores: 3})
	r.run(30 * time.Second)
	r.wantError(driver.end, "panic: at once")
}

func TestOneBadWorkerIsRestedAndDoesNotEndTheApplication(t *testing.T) {
	r := newCluster(t, MasterConfig{}, 2, 2)
	bad := r.workers[0]
	bad.crash = &executor.Exit{Code: executor.ExitCannotStart, Reason: "disk full"}
	driver := r.submit(ApplicationDescription{})
	r.run(20 * longRest)
	r.check(driver.end)
	if bad.launches > 22 {
		t.Errorf("%d launches on the bad worker in 20 rests", bad.launches)
	}
	bad.crash = nil
	r.run(2 * longRest)
	r.wantCores(2, 2)
}

func TestACappedApplicationGetsPastTheBadWorkersToAGoodOne(t *testing.T) {
	r := newCluster(t, MasterConfig{}, 8, 8, 2)
	r.workers[0].hang, r.workers[1].hang = true, true
	driver := r.submit(ApplicationDescription{MaxCores: 1})
	for range 2 * maxFailedStarts {
		r.run(2 * shortRest) // each takes longer to fail than the other rests
		for _, bad := range r.workers[:2] {
			if len(bad.alive) > 0 {
				bad.exit(bad.alive[0], executor.Exit{Code: executor.ExitCannotStart, Reason: "disk full"})
			}
		}
	}
	r.check(driver.end)
	r.wantCores(0, 0, 1)
}

func TestAProcessThatNeverRegistersIsKilledAndInitIsSuggested(t *testing.T) {
	r := newCluster(t, MasterConfig{}, 2, 2)
	r.workers[0].hang, r.workers[1].hang = true, true
	driver := r.submit(ApplicationDescription{})
	r.run(30 * time.Second)
	r.wantError(driver.end, "rdd.Init")
	r.wantCores(0, 0)
}
