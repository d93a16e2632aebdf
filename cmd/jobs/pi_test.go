package jobs_test

import (
	"math"
	"testing"
)

func TestPiIsCloseHoweverTheDartsAreDivided(t *testing.T) {
	var first []string
	onEveryMaster(t, func(r runner) {
		for _, tasks := range []string{"1", "7"} {
			got := r.summary("pi", "--samples=200000", "--tasks", tasks)
			// Four standard deviations of an estimate from this many darts.
			if len(got) != 1 || math.Abs(r.number(got[0])-math.Pi) > 0.015 {
				r.Fatalf("got %q, want about pi", got)
			}
			if first == nil {
				first = got
			}
			r.expect(got, first...)
		}
	})
}

func TestPiThrowsEveryDartWhenTasksOutnumberThem(t *testing.T) {
	onEveryMaster(t, func(r runner) {
		r.expect(r.summary("pi", "--samples=5", "--tasks=16"), r.summary("pi", "--samples=5", "--tasks=1")...)
	})
}
