package rdd_test

import (
	"flag"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/rdd"
)

var (
	pipelines = flag.Int("pipelines", 60, "how many random pipelines each property test builds")
	hugeKey   = flag.Int("huge-key", 100_000, "how many values the key that must not fit in memory has")
)

func TestMain(m *testing.M) {
	flag.Parse()
	rdd.Init()
	goleak.VerifyTestMain(m)
}

const (
	local   = "local[3]"
	sim     = "sim[3,2]"
	cluster = "local-cluster[2,1,256]"
)

func start(t testing.TB, master string, settings ...string) *rdd.Context {
	t.Helper()
	opts := []rdd.Option{rdd.Master(master), rdd.Set("local.dir", t.TempDir()), rdd.Set("log.level", "error")}
	for pair := range slices.Chunk(settings, 2) {
		opts = append(opts, rdd.Set(pair[0], pair[1]))
	}
	sc, err := rdd.NewContext(opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := sc.Stop(); err != nil {
			t.Error(err)
		}
	})
	return sc
}

func onEveryMaster(t *testing.T, test func(*testing.T, *rdd.Context), settings ...string) {
	for _, master := range []string{local, sim, cluster} {
		t.Run(master, func(t *testing.T) { test(t, start(t, master, settings...)) })
	}
}

// outcome is what an action returned.
type outcome[T any] struct {
	value T
	err   error
}

func got[T any](value T, err error) outcome[T] { return outcome[T]{value, err} }

func (o outcome[T]) ok(t testing.TB) T {
	t.Helper()
	if o.err != nil {
		t.Fatal(o.err)
	}
	return o.value
}

func (o outcome[T]) is(t *testing.T, want T) {
	t.Helper()
	if diff := cmp.Diff(want, o.ok(t), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func (o outcome[T]) fails(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if o.err == nil || !strings.Contains(o.err.Error(), text) {
			t.Fatalf("got error %v, want one with %q", o.err, text)
		}
	}
}

func add(a, b int64) int64 { return a + b }

func byRemainder(r rdd.RDD[int64], divisor int64) rdd.RDD[rdd.Pair[int64, int64]] {
	return rdd.KeyBy(r, func(n int64) int64 { return n % divisor })
}

func total(values iter.Seq[int64]) (sum int64) {
	for v := range values {
		sum += v
	}
	return sum
}

// history is what a context's schedulers have done.
type history struct {
	mu sync.Mutex
	tally
}

type tally struct {
	stages, tasks       int
	spilled, peakMemory int64
}

func record(sc *rdd.Context) *history {
	h := &history{}
	rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
		h.mu.Lock()
		defer h.mu.Unlock()
		switch e := e.Value.(type) {
		case dagscheduler.StageSubmitted:
			h.stages++
		case dagscheduler.TaskEnd:
			h.tasks++
			h.spilled += e.Metrics.SpillBytes
			h.peakMemory = max(h.peakMemory, e.Metrics.PeakMemory)
		}
	})
	return h
}

// take returns what has happened since the last call.
func (h *history) take() (since tally) {
	h.mu.Lock()
	defer h.mu.Unlock()
	since, h.tally = h.tally, tally{}
	return since
}
