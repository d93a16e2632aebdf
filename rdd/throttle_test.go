package rdd_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd"
)

type throttledArgs struct {
	Calls      int64
	Partitions int
	PerSecond  float64
}

// throttled returns when each call was let through.
var throttled = rdd.Define("throttled", func(sc *rdd.Context, a throttledArgs) rdd.RDD[time.Time] {
	return rdd.MapConcurrent(rdd.Range(sc, 0, a.Calls, a.Partitions), 4, func(tc tc, _ int64) (time.Time, error) {
		err := tc.Throttle("service", a.PerSecond)
		return time.Now(), err
	})
})

func TestTasksShareTheWholeOfARateLimit(t *testing.T) {
	for _, a := range []throttledArgs{{1000, 1, 100}, {2000, 50, 200}, {100, 100, 10}, {10_000, 4, 1000}} {
		sc := start(t, "sim[8,4]")
		clock := rdd.DriverOf(sc).Env.System().Now
		began := clock()
		got(throttled(sc, a).Count(t.Context())).is(t, a.Calls)
		if took := clock().Sub(began).Seconds(); took < 9.9 || took > 11.5 {
			t.Errorf("%+v took %.2f virtual seconds, want 10", a, took)
		}
	}
}

func TestAFastTaskAsksForManyPermitsAtOnce(t *testing.T) {
	sc := start(t, "sim[1,1]")
	got(throttled(sc, throttledArgs{10_000, 1, 100_000}).Count(t.Context())).is(t, 10_000)
	if asked := rdd.SimulationOf(sc).Traffic()["driver"].Streams; asked > 100 {
		t.Errorf("the driver was asked %d times", asked)
	}
}

// A loaded machine can only make calls later, so only the lower bound is checked on real time.
func TestJobsOnRealExecutorsStayWithinOneRateLimit(t *testing.T) {
	for _, master := range []string{local, cluster} {
		sc := start(t, master, "scheduler.minRegisteredResourcesRatio", "1")
		got(throttled(sc, throttledArgs{2, 2, 1000}).Count(t.Context())).is(t, 2) // starts the executors
		began, other := time.Now(), make(chan outcome[[]time.Time])
		go func() { other <- got(throttled(sc, throttledArgs{100, 1, 500}).Collect(t.Context())) }()
		times := append(got(throttled(sc, throttledArgs{100, 4, 500}).Collect(t.Context())).ok(t), (<-other).ok(t)...)
		slices.SortFunc(times, time.Time.Compare)
		for i, at := range times {
			if due := time.Duration(i)*2*time.Millisecond - 20*time.Millisecond; at.Sub(began) < due {
				t.Fatalf("on %s, call %d came after %v, before %v", master, i, at.Sub(began), due)
			}
		}
	}
}

func TestThrottleEndsWithItsTaskAndRefusesABadRate(t *testing.T) {
	sc := start(t, "local[1,4]")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	_, _ = rdd.Foreach(rdd.Range(sc, 0, 1, 1), func(tc tc, _ int64) error {
		err := tc.Throttle("hourly", 1.0/3600)
		cancel()
		ended <- errors.Join(err, tc.Throttle("hourly", 1.0/3600))
		return nil
	}).Run(ctx)
	got(0, <-ended).fails(t, "canceled")
	for _, rate := range []float64{0, -1, math.NaN()} {
		got(throttled(sc, throttledArgs{1, 1, rate}).Count(t.Context())).fails(t, "partition 0 failed: ", `the rate limit "service" must be at least`)
	}
	got(throttled(sc, throttledArgs{100, 1, math.Inf(1)}).Count(t.Context())).is(t, 100)
}
