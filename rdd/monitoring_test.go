package rdd_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/internal/option"
	"github.com/vonk/vonk/rdd/internal/probe"
)

// watch returns a context with pages, and what fetches one.
func watch(t testing.TB, master string, opts ...rdd.Option) (*rdd.Context, func(page string) string) {
	t.Helper()
	p := &probe.Probe{}
	sc := got(rdd.NewContext(append(opts, rdd.Master(master), rdd.Set("local.dir", t.TempDir()), rdd.Set("log.level", "error"),
		rdd.Set("ui.enabled", "true"), rdd.Set("ui.port", "0"), rdd.Option(option.Probe(p)))...)).ok(t)
	t.Cleanup(func() { got(0, sc.Stop()).ok(t) })
	return sc, func(page string) string {
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		response, err := client.Get(p.Driver.UI + "/" + page)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return string(got(io.ReadAll(response.Body)).ok(t))
	}
}

var sortedLines = rdd.Define("sorted-lines", func(sc *rdd.Context, path string) rdd.RDD[string] {
	return rdd.SortWithinPartitions(rdd.TextFile(sc, path).Repartition(2), strings.Compare)
})

func TestTheEventLogHasWhatTasksReadShuffledSpilledAndWrote(t *testing.T) {
	const lines, width = 40_000, 20
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "%019d\n", i*7919%lines)
	}
	in, logs := filepath.Join(t.TempDir(), "in"), t.TempDir()
	got(0, os.WriteFile(in, []byte(text.String()), 0o600)).ok(t)
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		got(0, sortedLines(sc, in).SaveAsTextFile(t.Context(), filepath.Join(t.TempDir(), "out"))).ok(t)
	}, "eventLog.dir", logs, "executor.memory", "256k")

	paths := got(filepath.Glob(filepath.Join(logs, "app-*.jsonl"))).ok(t)
	got(len(paths), nil).is(t, 3)
	for _, path := range paths {
		app := summarizeLog(t, path)
		m := app.Metrics
		got([]int64{m.InputRecords, m.ShuffleWriteRecords, m.ShuffleReadRecords, m.ShuffleReadBytes, m.OutputRecords, m.OutputBytes}, nil).
			is(t, []int64{lines, lines, lines, lines * width, lines, lines * width})
		// A split reads ahead past its end, and a shuffle's frames have headers.
		if m.InputBytes < lines*width || m.InputBytes > lines*width*3/2 || m.ShuffleWriteBytes < lines*width || m.ShuffleWriteBytes > lines*width*101/100 {
			t.Errorf("%s read %d bytes and shuffled %d", app.Master, m.InputBytes, m.ShuffleWriteBytes)
		}
		if !app.Ended || app.Master == sim && app.Duration > time.Second || filepath.Base(path) != app.ID+".jsonl" || m.RunTime <= 0 || m.SpillBytes <= 0 || m.PeakMemory <= 0 || (m.FetchWait > 0) != (app.Master != local) {
			t.Errorf("%s on %s: ended %t after %v with %+v", app.ID, app.Master, app.Ended, app.Duration, m)
		}
	}
}

type logSummary struct {
	ID, Master string
	Ended      bool
	Duration   time.Duration
	Metrics    task.Metrics
}

// summarizeLog adds up the metrics of an event log's tasks.
func summarizeLog(t *testing.T, path string) (app logSummary) {
	var began time.Time
	for line := range bytes.Lines(got(os.ReadFile(path)).ok(t)) {
		var e struct {
			Event, Master string
			ID            json.RawMessage
			Time          time.Time
			Metrics       task.Metrics
		}
		switch got(0, json.Unmarshal(line, &e)).ok(t); e.Event {
		case "ApplicationStart":
			app.ID, app.Master, began = strings.Trim(string(e.ID), `"`), e.Master, e.Time
		case "ApplicationEnd":
			app.Ended, app.Duration = true, e.Time.Sub(began)
		case "TaskEnd":
			sum := reflect.ValueOf(&app.Metrics).Elem()
			for field, value := range reflect.ValueOf(e.Metrics).Fields() {
				if total := sum.FieldByIndex(field.Index); field.IsExported() {
					total.SetInt(total.Int() + value.Int())
				}
			}
		}
	}
	return app
}

func TestJobsGoOnWhileNobodyReadsTheEventLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	got(0, syscall.Mkfifo(path, 0o600)).ok(t)
	pipe := got(os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)).ok(t)
	defer pipe.Close()
	sc := start(t, local, "eventLog.file", path)
	got(rdd.Range(sc, 0, 5000, 5000).Count(t.Context())).is(t, 5000) // whose events no pipe has room for
	stopped := make(chan error, 1)
	go func() { stopped <- sc.Stop() }()
	got(strings.Count(string(got(io.ReadAll(pipe)).ok(t)), `"TaskEnd"`), <-stopped).is(t, 5000)
}

func TestNoSecretReachesThePagesOrTheLog(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	sc, page := watch(t, local, rdd.Set("eventLog.file", log), rdd.Set("executorEnv.PASSWORD", "hunter2"), rdd.Set("executorEnv.DB", "pg://ann:hunter2@db/shop"))
	settings := page("settings")
	got(0, sc.Stop()).ok(t)
	for _, text := range []string{settings, string(got(os.ReadFile(log)).ok(t))} {
		if strings.Contains(text, "hunter2") || !strings.Contains(text, "pg://(hidden)@db/shop") {
			t.Error(text)
		}
	}
}

func TestAnAccumulatorsPageKeepsUpWithARunningJob(t *testing.T) {
	sc, page := watch(t, "local[1]")
	counter, last, looked := rdd.NewCounter(sc, "seen"), make(chan struct{}), make(chan struct{})
	job := rdd.Foreach(rdd.Range(sc, 0, 4, 4), func(tc tc, n int64) error {
		if counter.Add(tc, 100); n == 3 {
			close(last)
			<-looked
		}
		return nil
	})
	ended := make(chan error)
	go func() {
		_, err := job.Run(t.Context())
		ended <- err
	}()
	for <-last; !strings.Contains(page("accumulators"), "<code>300</code>"); { // the third task's end may be on its way
		runtime.Gosched()
	}
	close(looked)
	got(0, <-ended).ok(t)
	got(strings.Contains(page("accumulators"), "<code>400</code>"), nil).is(t, true)
	got(counter.Value(), nil).is(t, 400)
}

func TestPagesAreOffUnlessAskedForAndTakeTheNextFreePort(t *testing.T) {
	address := func(opts ...rdd.Option) string {
		p := &probe.Probe{}
		sc := got(rdd.NewContext(append(opts, rdd.Master(local), rdd.Option(option.Probe(p)))...)).ok(t)
		t.Cleanup(func() { got(0, sc.Stop()).ok(t) })
		return p.Driver.UI
	}
	got(address(), nil).is(t, "")
	port, _ := strings.CutPrefix(address(rdd.Set("ui.enabled", "true"), rdd.Set("ui.port", "0")), "http://127.0.0.1:")
	if next := address(rdd.Set("ui.enabled", "true"), rdd.Set("ui.port", port)); !strings.HasPrefix(next, "http://127.0.0.1:") || strings.HasSuffix(next, port) {
		t.Errorf("%s is taken, and the next is %q", port, next)
	}
}

func TestPagesOffLoopbackAreRefusedWithoutAToken(t *testing.T) {
	t.Setenv("VONK_UI_TOKEN", "")
	_, err := rdd.NewContext(rdd.Master(local), rdd.Set("ui.enabled", "true"), rdd.Set("ui.host", "0.0.0.0"))
	got(0, err).fails(t, "VONK_UI_TOKEN")
	got(errors.Is(err, rdd.ErrSetting), nil).is(t, true)
}

// BenchmarkWatchedJobs reports the driver's live heap as its jobs add up. Each has two
// stages of four tasks, a cached RDD and a counter.
func BenchmarkWatchedJobs(b *testing.B) {
	sc, _ := watch(b, "local[2]", rdd.Set("eventLog.dir", b.TempDir()))
	for job := 1; job <= b.N; job++ {
		counter := rdd.NewCounter(sc, "records")
		got(rdd.Foreach(rdd.Range(sc, 0, 8, 4).Cache().Repartition(4), func(tc tc, _ int64) error {
			counter.Add(tc, 1)
			return nil
		}).Run(b.Context())).ok(b)
		if slices.Contains([]int{2000, 10_000, 60_000, 100_000}, job) {
			var stats runtime.MemStats
			for range 3 { // what the program has let go of is freed in steps
				runtime.GC()
				got(rdd.Range(sc, 0, 1, 1).Count(b.Context())).ok(b)
			}
			runtime.ReadMemStats(&stats)
			b.ReportMetric(float64(stats.HeapAlloc)/(1<<20), fmt.Sprint("MiB-after-", job))
		}
	}
}
