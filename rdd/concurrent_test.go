package rdd_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/rddtest"
)

func upTo(n int64) (all []int64) {
	for i := range n {
		all = append(all, i)
	}
	return all
}

// arrivals is an accumulator whose Merge is not commutative.
type arrivals []int64

func (a arrivals) Merge(later arrivals) arrivals { return append(a, later...) }

type backwardsArgs struct {
	Limit int
	Seen  rdd.Accumulator[arrivals]
}

// endingBackwards has the calls of each run of Limit records end from last to first. So it ends
// only if that many are in flight at once.
var endingBackwards = rdd.Define("ending-backwards", func(sc *rdd.Context, a backwardsArgs) rdd.RDD[int64] {
	const perPartition = 80
	var inFlight [2]atomic.Int64
	var ended [2 * perPartition]chan struct{}
	for i := range ended {
		ended[i] = make(chan struct{})
	}
	return rdd.MapConcurrent(rdd.Range(sc, 0, 2*perPartition, 2), a.Limit, func(tc tc, n int64) (int64, error) {
		defer close(ended[n])
		defer inFlight[tc.Partition()].Add(-1)
		if calls := inFlight[tc.Partition()].Add(1); calls > int64(a.Limit) {
			return 0, rdd.Permanent(fmt.Errorf("%d calls are in flight", calls))
		}
		if int(n+1)%a.Limit != 0 {
			select {
			case <-ended[n+1]:
			case <-tc.Done():
				return 0, tc.Err()
			}
		}
		a.Seen.Add(tc, arrivals{n})
		return n, nil
	})
})

func TestMapConcurrentKeepsToItsLimitAndToTheOrderOfItsInput(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		for _, limit := range []int{1, 8, 80} {
			seen := rdd.NewAccumulator[arrivals](sc, "seen")
			got(endingBackwards(sc, backwardsArgs{limit, seen}).Collect(t.Context())).is(t, upTo(160))
			got([]int64(seen.Value()), nil).is(t, upTo(160))
		}
	})
}

type troubleArgs struct {
	Trouble string
	Calls   rdd.Counter
}

// troubledCalls has call 3 meet trouble once 8 are in flight. The others wait to be stopped.
var troubledCalls = rdd.Define("troubled-calls", func(sc *rdd.Context, a troubleArgs) rdd.RDD[int64] {
	var started atomic.Int64
	full := make(chan struct{})
	numbers := rdd.Range(sc, 0, 2000, 1)
	return rdd.MapConcurrent(numbers, 8, func(tc tc, n int64) (int64, error) {
		if a.Calls.Add(tc, 1); started.Add(1) == 8 {
			close(full)
		}
		if <-full; n != 3 {
			<-tc.Done()
			return 0, tc.Err()
		}
		switch a.Trouble {
		case "panic":
			panic("out of figs")
		case "exit":
			runtime.Goexit()
		case "action":
			return numbers.Count(tc)
		}
		return 0, errors.New("400 Bad Request")
	})
})

func TestAFailedCallStopsThoseInFlightAndIsTheErrorOfTheJob(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		for trouble, texts := range map[string][]string{
			"error":  {"MapConcurrent at concurrent_test.go:", "400 Bad Request"},
			"panic":  {"panic: out of figs", "concurrent_test.go:"},
			"exit":   {"runtime.Goexit"},
			"action": {"an action cannot run inside"},
		} {
			calls := rdd.NewAttemptCounter(sc, "calls")
			got(troubledCalls(sc, troubleArgs{trouble, calls}).Collect(t.Context())).fails(t, texts...)
			got(calls.Value(), nil).is(t, 8)
		}
	}, "task.maxFailures", "1")
}

func TestWhateverEndsATaskStopsItsCalls(t *testing.T) {
	sc := start(t, local)
	// run has calls 1 to 3 wait to be stopped, while call 0 does as it is told.
	run := func(first func(), action func(rdd.RDD[int64]) error) error {
		var started, ended sync.WaitGroup
		started.Add(4)
		ended.Add(4)
		defer ended.Wait()
		return action(rdd.MapConcurrent(rdd.Range(sc, 0, 4, 1), 4, func(tc tc, n int64) (int64, error) {
			defer ended.Done()
			started.Done()
			if started.Wait(); n == 0 {
				first()
				return 0, nil
			}
			<-tc.Done()
			return 0, tc.Err()
		}))
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := run(cancel, func(r rdd.RDD[int64]) error { return got(r.Count(ctx)).err }); !errors.Is(err, context.Canceled) {
		t.Errorf("after a kill: %v", err)
	}
	if err := run(func() {}, func(r rdd.RDD[int64]) error { return got(r.First(t.Context())).err }); err != nil {
		t.Errorf("First reports a call that it had no need of: %v", err)
	}
	got(0, run(func() {}, func(r rdd.RDD[int64]) error {
		return got(rdd.Map(r, func(int64) int64 { panic("a later step") }).Count(t.Context())).err
	})).fails(t, "a later step")
}

func TestMapConcurrentReadsOnlyALittleAhead(t *testing.T) {
	sc := start(t, local)
	var read, others atomic.Int64
	full := make(chan struct{})
	counted := rdd.Map(rdd.Range(sc, 0, 1<<40, 1), func(int64) int64 { return read.Add(1) - 1 })
	first := rdd.MapConcurrent(counted, 5, func(_ tc, n int64) (int64, error) {
		if n == 0 {
			<-full // a slow call does not hold up the next 19
		} else if others.Add(1) == 19 {
			close(full)
		}
		return n, nil
	})
	got(first.First(t.Context())).is(t, 0)
	got(read.Load(), nil).is(t, 20)
}

func TestMapConcurrentRefusesBadArguments(t *testing.T) {
	numbers, same := rdd.Range(start(t, local), 0, 1, 1), func(_ tc, n int64) (int64, error) { return n, nil }
	for _, limit := range []int{-1, 0, 100_001} {
		got(rdd.MapConcurrent(numbers, limit, same).Count(t.Context())).fails(t, "MapConcurrent at", "the limit must be from 1 to 100000")
	}
	got(rdd.MapConcurrent[int64, int64](numbers, 1, nil).Count(t.Context())).fails(t, "the function is nil")
}

// flakyCalls fails the first attempt of each task, in the middle of a shuffle's input.
var flakyCalls = rdd.Define("flaky-calls", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
	client := rdd.NewResource(sc, func() (int64, error) { return 2, nil }, nil)
	return rdd.MapConcurrent(rdd.Range(sc, 0, 300, 3).Repartition(4), 7, func(tc tc, n int64) (int64, error) {
		if err := tc.Throttle("service", 2000); err != nil {
			return 0, err
		}
		if runtime.Gosched(); tc.Attempt() == 0 && n/4 == 40 {
			return 0, errors.New("503 Service Unavailable")
		}
		factor, err := client.Get(tc)
		return factor * n, err
	}).Repartition(2)
})

func TestASimulationOfConcurrentCallsReplaysExactly(t *testing.T) {
	var first string
	for i := range 5 {
		path := filepath.Join(t.TempDir(), "trace")
		sc := start(t, sim, "sim.trace", path)
		got(flakyCalls(sc, struct{}{}).Count(t.Context())).is(t, 300)
		got(0, sc.Stop()).ok(t)
		if trace := string(got(os.ReadFile(path)).ok(t)); i == 0 {
			first = trace
		} else if trace != first {
			t.Fatalf("run %d has another trace", i)
		}
	}
}

func TestConcurrentCallsGiveTheSameResultUnderFaults(t *testing.T) {
	all := rddtest.Explore(t, 25, func(ctx context.Context, sc *rdd.Context) ([]int64, error) {
		return flakyCalls(sc, struct{}{}).Collect(ctx)
	}, rdd.Set("task.maxFailures", "20"))
	got(total(slices.Values(all)), nil).is(t, 299*300)
}

// echoed asks a service for each number, and tells the service when a client is opened.
var echoed = rdd.Define("echoed", func(sc *rdd.Context, url string) rdd.RDD[int64] {
	get := func(ctx context.Context, c *http.Client, path string) (string, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/"+path, nil)
		if err != nil {
			return "", err
		}
		response, err := c.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	client := rdd.NewResource(sc, func() (*http.Client, error) {
		c := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
		_, err := get(context.Background(), c, "open")
		return c, err
	}, func(c *http.Client) error {
		c.CloseIdleConnections()
		return nil
	})
	return rdd.MapConcurrent(rdd.Range(sc, 0, 2000, 2), 32, func(tc tc, n int64) (int64, error) {
		c, err := client.Get(tc)
		if err != nil {
			return 0, err
		}
		text, err := get(tc, c, fmt.Sprint(n))
		if err != nil {
			return 0, err
		}
		return strconv.ParseInt(text, 10, 64)
	})
})

// Each operation starts a context, makes 2,000 HTTP calls of 50 ms on two cores, and stops the context.
func BenchmarkSlowService(b *testing.B) {
	for master, executors := range map[string]int64{"local[2]": 1, cluster: 2} {
		b.Run(master, func(b *testing.B) {
			var opened atomic.Int64
			service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/open" {
					opened.Add(1)
					return
				}
				time.Sleep(50 * time.Millisecond)
				fmt.Fprint(w, r.URL.Path[1:])
			}))
			defer service.Close()
			for b.Loop() {
				sc := start(b, master)
				answers := got(echoed(sc, service.URL).Collect(b.Context())).ok(b)
				got(0, sc.Stop()).ok(b)
				if n := opened.Swap(0); !slices.Equal(answers, upTo(2000)) || n != executors {
					b.Fatalf("%d clients answered %v", n, answers)
				}
			}
		})
	}
}
