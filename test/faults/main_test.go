// Package faults_test runs fault plans on every master, through the public API.
package faults_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them than there are cores may run at once.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	rdd.Init()
	goleak.VerifyTestMain(m)
}

const (
	local   = "local[2,4]"
	sim     = "sim[2,1]"
	cluster = "local-cluster[2,1,256]"

	// few records make blocks that stay in memory, and many make files.
	few, many = 4000, 320_000
)

type pair = rdd.Pair[int64, int64]

type workload struct {
	Sums     rdd.RDD[pair]
	Checksum rdd.Job[int64]
}

// twoJobs has a shuffle, stage 0, and caches what stage 1 makes of it for a second job.
var twoJobs = rdd.Define("two-jobs", func(sc *rdd.Context, n int64) workload {
	add := func(a, b int64) int64 { return a + b }
	halves := rdd.KeyBy(rdd.Range(sc, 0, n, 4), func(i int64) int64 { return i % (n / 2) })
	sums := rdd.ReduceByKey(halves, add, rdd.Partitions(4)).Cache()
	return workload{sums, rdd.Reduce(rdd.Map(sums, func(p pair) int64 { return p.Key * p.Value }), add)}
})

// compute fails if either answer is wrong.
func compute(ctx context.Context, sc *rdd.Context, n int64) error {
	var want int64
	for key := range n / 2 {
		want += key * (2*key + n/2)
	}
	w := twoJobs(sc, n)
	keys, err := w.Sums.Count(ctx)
	if err != nil {
		return err
	}
	checksum, err := w.Checksum.Run(ctx)
	if err == nil && (keys != n/2 || checksum != want) {
		return fmt.Errorf("%w: %d keys and checksum %d, not %d and %d", errWrong, keys, checksum, n/2, want)
	}
	return err
}

var errWrong = errors.New("wrong answer")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func plan(rules string) fault.Plan { return must(fault.Parse([]byte("[" + rules + "]"))) }

// application has its scratch folder and event log under dir.
type application struct {
	*rdd.Context
	t   *testing.T
	dir string
}

// start has the first tasks wait for all executors, so that each gets some.
func start(t *testing.T, master string, p fault.Plan, settings ...string) (application, error) {
	app := application{t: t, dir: t.TempDir()}
	opts := []rdd.Option{rdd.Master(master), rdd.Faults(p)}
	for s := range slices.Chunk(append([]string{
		"local.dir", filepath.Join(app.dir, "scratch"), "eventLog.file", filepath.Join(app.dir, "events"), "log.level", "error",
		"network.timeout", "2s", "locality.wait", "100ms", "scheduler.minRegisteredResourcesRatio", "1",
	}, settings...), 2) {
		opts = append(opts, rdd.Set(s[0], s[1]))
	}
	var err error
	if app.Context, err = rdd.NewContext(opts...); err == nil {
		t.Cleanup(func() { _ = app.Stop() })
	}
	return app, err
}

// finish stops the application, and returns its event log.
func (app application) finish() (log history) {
	app.t.Helper()
	if err := app.Stop(); err != nil {
		app.t.Fatal(err)
	}
	if left := must(filepath.Glob(filepath.Join(app.dir, "scratch", "*"))); len(left) > 0 {
		app.t.Errorf("left behind: %v", left)
	}
	text := must(os.ReadFile(filepath.Join(app.dir, "events")))
	for line := range bytes.Lines(text) {
		e := event{line: string(line)}
		if err := json.Unmarshal(line, &e); err != nil {
			app.t.Fatal(err)
		}
		log = append(log, e)
	}
	return log
}

type event struct {
	Event    string
	Time     time.Time
	Executor int
	Target   string
	Metrics  struct{ RunTimeNanos, ShuffleReadRecords int64 }
	line     string
}

func (e event) String() string { return e.line }

type history []event

// with returns the events of that name whose lines have all the texts.
func (h history) with(name string, texts ...string) history {
	return slices.DeleteFunc(slices.Clone(h), func(e event) bool {
		return e.Event != name || slices.ContainsFunc(texts, func(text string) bool { return !bytes.Contains([]byte(e.line), []byte(text)) })
	})
}

func (h history) has(name string, texts ...string) bool { return len(h.with(name, texts...)) > 0 }

// after returns what follows the first such event.
func (h history) after(name string, texts ...string) history {
	if i := slices.IndexFunc(h, func(e event) bool { return history{e}.has(name, texts...) }); i >= 0 {
		return h[i+1:]
	}
	return nil
}
