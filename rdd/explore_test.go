package rdd_test

import (
	"context"
	"flag"
	"runtime"
	"slices"
	"testing"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/explore"
)

var (
	explored      = flag.Int("explore", 12, "how many random pipelines meet drawn faults, under ten seeds each")
	firstExplored = flag.Uint64("explore-from", 0, "the number of the first such pipeline")
)

type counting struct {
	Input   rows
	Records rdd.Counter
}

var countRows = rdd.Define("count-rows", func(_ *rdd.Context, c counting) rows {
	return c.Input.TryFilter(func(tc tc, _ row) (bool, error) {
		c.Records.Add(tc, 1)
		return true, nil
	}).Repartition(3)
})

// twoReadings has what the second action finds after the first, and an accumulator.
type twoReadings struct {
	First, Second []row
	Counted       int64
}

func TestRandomPipelinesSurviveDrawnFaults(t *testing.T) {
	dir, sum := t.TempDir(), explore.Summary{Faults: map[fault.Kind]int{}, Exercised: map[string]int{}}
	for n := *firstExplored; n < *firstExplored+uint64(*explored); n++ {
		config := explore.Config{
			Executors: 2 + int(n%3), Cores: 1 + int(n%2), Seeds: 10, FirstSeed: 10 * n, Parallel: runtime.GOMAXPROCS(0),
			Options: []rdd.Option{rdd.Set("executor.memory", []string{"1g", "1g", "1g", "1g", "32k"}[n%5])},
		}
		summary := got(explore.Seeds(t.Context(), config, func(ctx context.Context, sc *rdd.Context) (read twoReadings, err error) {
			r, want, story := randomPipeline(sc, 3<<32+n, dir)
			records := rdd.NewCounter(sc, "records")
			if read.First, err = r.Collect(ctx); err != nil {
				return read, err
			} else if !slices.Equal(sorted(read.First), want) {
				t.Errorf("%s gave %d rows, not these %d", story, len(read.First), len(want))
			}
			read.Second, err = countRows(sc, counting{r, records}).Collect(ctx)
			read.Counted = records.Value()
			return read, err
		})).ok(t)
		if summary.Violation != nil {
			t.Fatalf("with -explore 1 -explore-from %d, %v", n, summary.Violation)
		}
		sum.Seeds, sum.Aborts, sum.Recoveries = sum.Seeds+summary.Seeds, sum.Aborts+summary.Aborts, sum.Recoveries+summary.Recoveries
		for kind, landed := range summary.Faults {
			sum.Faults[kind] += landed
		}
		for what, runs := range summary.Exercised {
			sum.Exercised[what] += runs
		}
	}
	if t.Log("\n", sum); sum.Recoveries == 0 {
		t.Fatal("no task ever ran again")
	}
}

// These pipelines give their records in another order each time, so recovery has to roll back.
func TestFicklePipelinesSurviveDrawnFaults(t *testing.T) {
	for _, then := range []string{"", "shuffle", "cache", "index"} {
		config := explore.Config{Executors: 3, Cores: 1, Seeds: *explored, FirstSeed: *firstExplored, Parallel: runtime.GOMAXPROCS(0)}
		summary := got(explore.Seeds(t.Context(), config, func(ctx context.Context, sc *rdd.Context) ([]int64, error) {
			numbers := dealt(sc, deal{true, then})
			if _, err := numbers.Count(ctx); err != nil {
				return nil, err
			}
			return numbers.Collect(ctx)
		})).ok(t)
		if t.Log(then, "\n", summary); summary.Violation != nil {
			t.Fatalf("with %q after the Repartition, %v", then, summary.Violation)
		}
	}
}
