package rdd_test

import (
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
)

const bulkBytes = 4 << 20

var kilobyte = strings.Repeat("x", 1<<10)

// bulk shuffles about bulkBytes, and allocates next to nothing in its map tasks.
var bulk = rdd.Define("bulk", func(sc *rdd.Context, _ struct{}) rdd.RDD[string] {
	return rdd.Map(rdd.Range(sc, 0, bulkBytes>>10, 4), func(int64) string { return kilobyte }).Repartition(2)
})

// withoutAutomaticCollection leaves only the collections that the driver asks for.
func withoutAutomaticCollection(t *testing.T) {
	percent := debug.SetGCPercent(-1)
	t.Cleanup(func() { debug.SetGCPercent(percent) })
}

// awaitScratch waits until the shuffle files in a local.dir come to at most that many bytes.
func awaitScratch(t *testing.T, dir string, most int64) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		size := scratchSize(t, dir)
		if size <= most {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%d bytes of shuffle files stay, where %d may", size, most)
		}
	}
}

func scratchSize(t *testing.T, dir string) (size int64) {
	for _, path := range got(filepath.Glob(filepath.Join(dir, "*", "shuffle-*"))).ok(t) {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	return size
}

func TestTheShufflesOfEarlierJobsGoWithoutWaitingForTheCollector(t *testing.T) {
	withoutAutomaticCollection(t)
	for _, master := range []string{local, cluster} {
		scratch := t.TempDir()
		sc := start(t, master, "local.dir", scratch)
		kept := bulk(sc, struct{}{})
		got(kept.Count(t.Context())).is(t, bulkBytes>>10)
		oneJob := scratchSize(t, scratch)
		if oneJob < bulkBytes {
			t.Fatalf("a job has left only %d bytes", oneJob)
		}
		for range 6 {
			got(bulk(sc, struct{}{}).Count(t.Context())).is(t, bulkBytes>>10)
			awaitScratch(t, scratch, 3*oneJob)
		}
		history := record(sc)
		got(kept.Count(t.Context())).is(t, bulkBytes>>10)
		got(history.take().stages, nil).is(t, 1)
	}
}

var extended = rdd.Define("extended", func(_ *rdd.Context, r rdd.RDD[string]) rdd.RDD[string] { return r.Repartition(2).Cache() })

func TestALoopKeepsOnlyTheShufflesSinceItsLastCheckpoint(t *testing.T) {
	withoutAutomaticCollection(t)
	scratch, dir := t.TempDir(), t.TempDir()
	sc := start(t, local, "local.dir", scratch)
	r := bulk(sc, struct{}{})
	for round := 1; round <= 7; round++ {
		if r = extended(sc, r); round%3 == 0 {
			r = r.Checkpoint(dir)
		}
		got(r.Count(t.Context())).is(t, bulkBytes>>10)
	}
	awaitScratch(t, scratch, bulkBytes*3/2)
}

func TestAJobThatFillsTheDiskLeavesItAsItWas(t *testing.T) {
	withoutAutomaticCollection(t)
	scratch := t.TempDir()
	sc := start(t, "local[1]", "local.dir", scratch, "task.maxFailures", "1")
	earlier := bulk(sc, struct{}{})
	got(earlier.Count(t.Context())).ok(t)
	before := scratchSize(t, scratch)

	// The disk is full once the job has written its first shuffle.
	fill := sync.OnceValue(func() error {
		injected := make(chan error)
		go func() { injected <- sc.Inject(t.Context(), fault.Rule{Do: fault.DiskFull, Target: "executor/0"}) }() // a task itself may not
		return <-injected
	})
	written := earlier.Repartition(2)
	filling := rdd.TryMap(written, func(_ tc, record string) (string, error) { return record, fill() }).Repartition(2)
	got(filling.Count(t.Context())).fails(t, "the scratch disk is full")
	awaitScratch(t, scratch, before)
	got(scratchSize(t, scratch), nil).is(t, before)
	runtime.KeepAlive(filling)

	history := record(sc)
	got(earlier.Count(t.Context())).is(t, bulkBytes>>10)
	got(history.take().stages, nil).is(t, 1)
	got(written.Count(t.Context())).fails(t, "the scratch disk is full") // its maps run again
}

func TestTheNextActionFreesWhatEarlierJobsOfAFailedActionHaveWritten(t *testing.T) {
	withoutAutomaticCollection(t)
	scratch := t.TempDir()
	sc := start(t, "local[1]", "local.dir", scratch, "task.maxFailures", "1")
	written := bulk(sc, struct{}{})
	got(written.Count(t.Context())).ok(t)
	got(0, sc.Inject(t.Context(), fault.Rule{Do: fault.DiskFull, Target: "executor/0"})).ok(t)
	got(written.Repartition(2).Count(t.Context())).fails(t, "the scratch disk is full")
	runtime.GC() // the collection that the full disk has started is over, and could free nothing
	runtime.KeepAlive(written)

	got(rdd.Range(sc, 0, 1, 1).Count(t.Context())).is(t, 1)
	awaitScratch(t, scratch, 0)
}
