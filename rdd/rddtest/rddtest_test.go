package rddtest_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/rddtest"
)

func TestMain(m *testing.M) {
	rdd.Init()
	m.Run()
}

var total = rdd.Define("total", func(sc *rdd.Context, countAttempts bool) rdd.Job[int64] {
	numbers := rdd.TryMap(rdd.Range(sc, 0, 100, 4), func(tc *rdd.TaskContext, n int64) (int64, error) {
		if countAttempts {
			n += int64(tc.Attempt())
		}
		return n, nil
	})
	return rdd.Reduce(numbers.Repartition(3), func(a, b int64) int64 { return a + b })
})

func TestEachKindOfContextRunsAJobUnderAFaultAndKeepsItsEvents(t *testing.T) {
	plan := fault.Plan{{On: "StageCompleted", Nth: 1, Do: fault.LoseShuffle, Target: "executor/0"}}
	for name, start := range map[string]func(testing.TB, ...rdd.Option) *rdd.Context{"local": rddtest.Local, "sim": rddtest.Sim, "cluster": rddtest.Cluster} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sc := start(t, rdd.Faults(plan), rdd.Set("scheduler.minRegisteredResourcesRatio", "1"))
			if sum, err := total(sc, false).Run(t.Context()); sum != 4950 || err != nil {
				t.Fatal(sum, err)
			}
			if len(rddtest.Events(t, sc, "TaskEnd", "stage=1", "failure=fetch-failed")) == 0 {
				t.Errorf("no fetch failed: %v", rddtest.Events(t, sc, "TaskEnd"))
			}
		})
	}
}

func TestAwaitLetsVirtualTimePass(t *testing.T) {
	sc := rddtest.Sim(t)
	first := rddtest.Await(t, sc, "ExecutorAdded", "executor=3")
	if err := sc.Inject(t.Context(), fault.Rule{Do: fault.Pause, Target: "executor/3"}); err != nil {
		t.Fatal(err)
	}
	removed := rddtest.Await(t, sc, "ExecutorRemoved")
	if silence := removed.Time.Sub(first.Time).Seconds(); removed.Fields["executor"] != "3" || silence < 15 || silence > 16 {
		t.Fatalf("after %v s: %v", silence, removed)
	}
}

// spy is a test whose failures are expected.
type spy struct {
	testing.TB
	complaints strings.Builder
	cleanups   []func()
}

func (s *spy) Error(args ...any)                 { fmt.Fprintln(&s.complaints, args...) }
func (s *spy) Errorf(format string, args ...any) { s.Error(fmt.Sprintf(format, args...)) }
func (s *spy) Fatal(args ...any)                 { s.Error(args...); runtime.Goexit() }
func (s *spy) Fatalf(format string, args ...any) { s.Fatal(fmt.Sprintf(format, args...)) }
func (s *spy) Cleanup(f func())                  { s.cleanups = append(s.cleanups, f) }
func (s *spy) Output() io.Writer                 { return io.Discard }

func wantFailure(t *testing.T, test func(testing.TB), texts ...string) {
	t.Helper()
	s, done := &spy{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(s)
	}()
	<-done
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	for _, text := range texts {
		if !strings.Contains(s.complaints.String(), text) {
			t.Errorf("the test's complaints lack %q:\n%s", text, &s.complaints)
		}
	}
}

func TestAGoroutineThatATaskLeavesFailsOnlyItsOwnTest(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	defer close(release)
	wantFailure(t, func(t testing.TB) {
		_, _ = rdd.Foreach(rdd.Range(rddtest.Local(t), 0, 1, 1), func(*rdd.TaskContext, int64) error {
			go func() { <-release }()
			return nil
		}).Run(t.Context())
	}, "still running", "rddtest_test.go")
	t.Run("innocent", func(t *testing.T) {
		if sum, err := total(rddtest.Local(t), false).Run(t.Context()); sum != 4950 || err != nil {
			t.Fatal(sum, err)
		}
	})
}

func TestARuleThatNeverFiredFailsTheTest(t *testing.T) {
	wantFailure(t, func(t testing.TB) {
		rddtest.Sim(t, rdd.Faults(fault.Plan{{On: "JobEnd", Nth: 9, Do: fault.Kill, Target: "executor/0"}}))
	}, "a fault did not land", "never fired")
}

func TestAMisspeltEventOrFieldListsTheChoices(t *testing.T) {
	wantFailure(t, func(t testing.TB) { rddtest.Await(t, rddtest.Sim(t), "StageDone") }, "StageCompleted", "FaultInjected")
	wantFailure(t, func(t testing.TB) { rddtest.Events(t, rddtest.Sim(t), "TaskEnd", "stag=1") }, "stage, stageAttempt")
}

func TestExploreReturnsTheResultOrSaysHowToReplayAViolation(t *testing.T) {
	explore := func(t testing.TB, buggy bool) int64 {
		return rddtest.Explore(t, 30, func(ctx context.Context, sc *rdd.Context) (int64, error) { return total(sc, buggy).Run(ctx) })
	}
	if sum := explore(t, false); sum != 4950 {
		t.Fatal(sum)
	}
	wantFailure(t, func(t testing.TB) { explore(t, true) }, "wrong result", "want 4950", "do: ", "VONK_SEED=")
}

func TestOnlyAClosedResourceExcusesPooledConnections(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.NotFoundHandler())
	defer service.Close()
	// The transport outlives the context, as http.DefaultTransport would.
	call := func(t testing.TB, sc *rdd.Context, client func(*rdd.TaskContext) (*http.Client, error)) {
		_, err := rdd.Foreach(rdd.Range(sc, 0, 4, 2), func(tc *rdd.TaskContext, _ int64) error {
			c, err := client(tc)
			if err != nil {
				return err
			}
			response, err := c.Head(service.URL)
			if err != nil {
				return err
			}
			return response.Body.Close()
		}).Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Run("resource", func(t *testing.T) {
		sc := rddtest.Local(t)
		call(t, sc, rdd.NewResource(sc, func() (*http.Client, error) { return &http.Client{Transport: new(http.Transport)}, nil }, nil).Get)
	})
	wantFailure(t, func(t testing.TB) {
		call(t, rddtest.Local(t), func(*rdd.TaskContext) (*http.Client, error) { return service.Client(), nil })
	}, "still running", "persistConn")
}
