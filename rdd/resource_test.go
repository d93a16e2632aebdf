package rdd_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd"
)

// loggedResource holds its process's id. It leaves a file in dir for each time that it is opened or closed.
var loggedResource = rdd.Define("logged-resource", func(sc *rdd.Context, dir string) rdd.Resource[int] {
	note := func(what string) error {
		file, err := os.CreateTemp(dir, fmt.Sprint(what, "-", os.Getpid(), "-"))
		return errors.Join(err, file.Close())
	}
	return rdd.NewResource(sc, func() (int, error) { return os.Getpid(), note("opened") }, func(int) error { return note("closed") })
})

var usingResource = rdd.Define("using-resource", func(sc *rdd.Context, r rdd.Resource[int]) rdd.RDD[int] {
	return rdd.MapConcurrent(rdd.Range(sc, 0, 200, 8), 10, func(tc tc, _ int64) (int, error) { return r.Get(tc) })
})

var makingAndUsingResource = rdd.Define("making-and-using-resource", func(sc *rdd.Context, dir string) rdd.RDD[int] {
	return usingResource(sc, loggedResource(sc, dir))
})

// noted returns the process of each file that loggedResource has left.
func noted(t *testing.T, dir, what string) (pids []int) {
	for _, path := range got(filepath.Glob(filepath.Join(dir, what+"-*"))).ok(t) {
		var pid int
		got(fmt.Sscan(strings.Split(filepath.Base(path), "-")[1], &pid)).ok(t)
		pids = append(pids, pid)
	}
	slices.Sort(pids)
	return pids
}

func TestAResourceIsOpenedOnceInEachProcessAndClosedWhenTheContextStops(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		dir, unused := t.TempDir(), t.TempDir()
		r, idle := loggedResource(sc, dir), loggedResource(sc, unused)
		var users []int
		for range 3 {
			users = append(users, got(usingResource(sc, r).Collect(t.Context())).ok(t)...)
			runtime.GC()
		}
		slices.Sort(users)
		users = slices.Compact(users)
		got(noted(t, dir, "opened"), nil).is(t, users)
		got(noted(t, dir, "closed"), nil).is(t, nil)
		got(0, sc.Stop()).ok(t)
		got(noted(t, dir, "closed"), nil).is(t, users)
		got(os.ReadDir(unused)).is(t, nil)
		runtime.KeepAlive(r)
		runtime.KeepAlive(idle)
	}, "scheduler.minRegisteredResourcesRatio", "1")
}

func TestAResourceIsClosedWhenItIsUnreachable(t *testing.T) {
	for _, master := range []string{local, cluster} {
		t.Run(master, func(t *testing.T) {
			sc, dir := start(t, master), t.TempDir()
			got(makingAndUsingResource(sc, dir).Count(t.Context())).is(t, 200)
			opened := noted(t, dir, "opened")
			for deadline := time.Now().Add(time.Minute); !slices.Equal(noted(t, dir, "closed"), opened); time.Sleep(5 * time.Millisecond) {
				if runtime.GC(); time.Now().After(deadline) {
					t.Fatalf("opened in %v, and closed in %v", opened, noted(t, dir, "closed"))
				}
			}
		})
	}
}

func TestAFailedOpenIsTriedAgainAndAFailedCloseHarmsNothing(t *testing.T) {
	sc := start(t, "local[1,3]", "log.level", "disabled")
	var opens, closes atomic.Int64
	r := rdd.NewResource(sc, func() (int, error) {
		switch opens.Add(1) {
		case 1:
			return 0, errors.New("connection refused")
		case 2:
			panic("no driver")
		}
		return 7, nil
	}, func(int) error {
		closes.Add(1)
		panic("closed twice")
	})
	seven := rdd.TryMap(rdd.Range(sc, 0, 2, 1), func(tc tc, _ int64) (int, error) { return r.Get(tc) })
	got(seven.Collect(t.Context())).is(t, []int{7, 7})
	got(usingResource(sc, r).First(t.Context())).is(t, 7)
	got(0, sc.Stop()).ok(t)
	got([]int64{opens.Load(), closes.Load()}, nil).is(t, []int64{3, 1})
}

func TestAMisusedResourceSaysWhatToDo(t *testing.T) {
	sc := start(t, local)
	refusing := rdd.NewResource(sc, func() (int, error) { return 0, errors.New("connection refused") }, nil)
	got(usingResource(sc, refusing).Count(t.Context())).fails(t, "opening the resource made at resource_test.go:", "connection refused")
	got(usingResource(sc, rdd.Resource[int]{}).Count(t.Context())).fails(t, "the Resource is a zero value")
	got(usingResource(sc, rdd.NewResource[int](sc, nil, nil)).Count(t.Context())).fails(t, "NewResource at resource_test.go:", "open is nil")
	other := start(t, sim)
	got(usingResource(other, refusing).Count(t.Context())).fails(t, "another context")
	inMain := rdd.NewResource(other, func() (int, error) { return 0, nil }, nil)
	got(usingResource(other, inMain).Count(t.Context())).fails(t, "NewResource at resource_test.go:", "make it in a definition")
}

func TestATaskContextThatOutlivesItsTaskOpensNothing(t *testing.T) {
	sc, kept := start(t, local), make(chan tc, 1)
	r, calls := rdd.NewResource(sc, func() (int, error) { return 7, nil }, nil), rdd.NewAttemptCounter(sc, "calls")
	got(rdd.Foreach(rdd.Range(sc, 0, 1, 1), func(tc tc, _ int64) error {
		kept <- tc
		return nil
	}).Run(t.Context())).ok(t)
	late := <-kept
	got(r.Get(late)).fails(t, "after its task had ended")
	got(0, late.Throttle("service", 1)).fails(t, "after its task had ended")
	calls.Add(late, 1)
	got(calls.Value(), nil).is(t, 0)
}

func TestAResourceStaysOpenForAKilledTaskThatIsSlowToEnd(t *testing.T) {
	sc := start(t, local)
	var isClosed atomic.Bool
	r := rdd.NewResource(sc, func() (int, error) { return 7, nil }, func(int) error {
		isClosed.Store(true)
		return nil
	})
	has, closedEarly, stopped := make(chan struct{}), make(chan bool), make(chan struct{})
	go func() {
		_, _ = rdd.Foreach(rdd.Range(sc, 0, 1, 1), func(tc tc, _ int64) error {
			_, err := r.Get(tc)
			close(has)
			<-stopped
			closedEarly <- isClosed.Load()
			return err
		}).Run(t.Context())
	}()
	<-has
	got(0, sc.Stop()).ok(t) // gives up on the task
	close(stopped)
	got(<-closedEarly, nil).is(t, false)
}
