package rdd_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
)

var (
	errGone         = rdd.RegisterError(errors.New("gone"))
	errAlsoGone     = rdd.RegisterError(errors.New("gone"))
	errUnregistered = errors.New("gone")
	_               = rdd.RegisterError(fs.ErrNotExist)
)

type failingArgs struct {
	How   string
	Calls rdd.Counter
}

// failingWith fails in the job that samples for a sort, which is as far from the action as a task can be.
var failingWith = rdd.Define("failing-with", func(sc *rdd.Context, a failingArgs) rdd.RDD[int64] {
	return rdd.Sort(rdd.TryMap(rdd.Range(sc, 0, 5, 1), func(tc tc, n int64) (int64, error) {
		if a.Calls.Add(tc, 1); n < 2 {
			return n, nil
		}
		switch a.How {
		case "wrapped":
			return 0, fmt.Errorf("%s: %w", strings.Repeat("long ", 10_000), errGone)
		case "permanent":
			return 0, fmt.Errorf("order 2: %w", rdd.Permanent(errAlsoGone))
		case "joined":
			return 0, errors.Join(errGone, got(os.Stat("/no/such/file")).err)
		case "panic":
			panic(errGone)
		case "permanent panic":
			panic(rdd.Permanent(errGone))
		}
		return 0, errUnregistered
	}), rdd.Partitions(2))
})

func TestTheDriverFindsRegisteredErrorsAndPermanentOnesAreNotRetried(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		for how, want := range map[string]struct {
			attempts int64
			matches  []bool
		}{
			"wrapped":         {3, []bool{true, false, false, false}},
			"permanent":       {1, []bool{false, true, false, false}},
			"joined":          {3, []bool{true, false, true, false}},
			"panic":           {3, []bool{true, false, false, false}},
			"permanent panic": {1, []bool{true, false, false, false}},
			"unregistered":    {3, []bool{false, false, false, false}},
		} {
			t.Run(how, func(t *testing.T) {
				calls := rdd.NewAttemptCounter(sc, "calls")
				_, err := failingWith(sc, failingArgs{how, calls}).Collect(t.Context())
				got([]bool{errors.Is(err, errGone), errors.Is(err, errAlsoGone), errors.Is(err, fs.ErrNotExist), errors.Is(err, errUnregistered)}, nil).is(t, want.matches)
				got(calls.Value(), nil).is(t, 3*want.attempts)
			})
		}
	}, "task.maxFailures", "3")
	if rdd.Permanent(nil) != nil {
		t.Error("no error has become an error")
	}
}

func TestRegisteringAnErrorAfterInitPanics(t *testing.T) {
	defer func() {
		got(0, fmt.Errorf("%v", recover())).fails(t, "errors_test.go:", "after Init")
	}()
	_ = rdd.RegisterError(errors.New("late"))
}
