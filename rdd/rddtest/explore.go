package rddtest

import (
	"context"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/explore"
)

// seedVariable limits Explore and ExploreRestarts to one seed.
const seedVariable = "VONK_SEED"

// Explore runs a job on sim[4,2] under that many fault schedules, the same ones
// each time, with the checks of package explore. The first schedule cuts every task
// off halfway, and the second runs every task twice. Explore returns the result without
// faults, for the test to check. A violation fails the test, with the smallest plan
// that shows it, and its recovery report.
//
// The environment variable VONK_SEED limits it to that one seed.
func Explore[R any](t testing.TB, seeds int, job func(ctx context.Context, sc *rdd.Context) (R, error), opts ...rdd.Option) R {
	t.Helper()
	config := configOf(t, seeds, opts)
	var result R
	var firstRun sync.Once // which is the run without faults
	summary, err := explore.Seeds(t.Context(), config, func(ctx context.Context, sc *rdd.Context) (R, error) {
		got, err := job(ctx, sc)
		firstRun.Do(func() { result = got })
		return got, err
	})
	if v := violationOf(t, summary, err); v != nil {
		_, _ = explore.Replay(t.Context(), config, v.Scenario, job, t.Output(), rdd.Set("log.level", "error")) // for its report
		failWith(t, v)
	}
	return result
}

// ExploreRestarts is Explore for a program that runs with resume.dir. Each seed kills its driver, or cuts the
// driver off, at up to three points, and starts the program again. The last attempt must return the result, and
// leave the outputs, of an undisturbed run. See [explore.Restarts] for all checks.
//
// Each attempt of a seed gets the same dir, which is empty at first. Put outputs and checkpoints there.
func ExploreRestarts[R any](t testing.TB, seeds int, program func(ctx context.Context, sc *rdd.Context, dir string) (R, error), opts ...rdd.Option) R {
	t.Helper()
	var result R
	var firstRun sync.Once // which is the undisturbed run
	summary, err := explore.Restarts(t.Context(), configOf(t, seeds, opts), func(ctx context.Context, sc *rdd.Context, dir string) (R, error) {
		got, err := program(ctx, sc, dir)
		firstRun.Do(func() { result = got })
		return got, err
	})
	if v := violationOf(t, summary, err); v != nil {
		failWith(t, v)
	}
	return result
}

func configOf(t testing.TB, seeds int, opts []rdd.Option) explore.Config {
	t.Helper()
	config := explore.Config{Seeds: seeds, FirstSeed: 1, Options: opts}
	if text := os.Getenv(seedVariable); text != "" {
		seed, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			t.Fatalf("%s=%s is not a whole number", seedVariable, text)
		}
		config.Seeds, config.FirstSeed = 1, seed
	}
	if config.Seeds < 1 {
		t.Fatalf("cannot explore %d seeds", seeds)
	}
	return config
}

// violationOf logs a summary, or fails the test if there is none.
func violationOf(t testing.TB, summary explore.Summary, err error) *explore.Violation {
	t.Helper()
	if err != nil && summary.Seeds == 0 {
		t.Fatalf("without faults: %v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Log("\n" + strings.TrimSpace(summary.String()))
	return summary.Violation
}

func failWith(t testing.TB, v *explore.Violation) {
	t.Helper()
	test, _, _ := strings.Cut(t.Name(), "/")
	t.Fatalf("%v\nTo replay it: %s=%d go test -run '^%s$'", v, seedVariable, v.Seed, regexp.QuoteMeta(test))
}
