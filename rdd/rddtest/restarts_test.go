package rddtest_test

import (
	"context"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/rddtest"
)

var batch = rdd.Define("batch", func(sc *rdd.Context, _ int) rdd.RDD[int64] { return rdd.Range(sc, 0, 6, 2) })

// exploreAppend gives its definition an argument that grows by step with each attempt.
func exploreAppend(t testing.TB, step int) int64 {
	stamp := 0
	return rddtest.ExploreRestarts(t, 20, func(ctx context.Context, sc *rdd.Context, dir string) (int64, error) {
		stamp += step
		rows := batch(sc, stamp)
		if err := rows.Save(ctx, dir, rdd.Text{}, rdd.Append()); err != nil {
			return 0, err
		}
		return rows.Count(ctx)
	})
}

func TestAnAppendOutlastsRestartsOfItsDriver(t *testing.T) {
	if rows := exploreAppend(t, 0); rows != 6 {
		t.Errorf("counted %d rows", rows)
	}
}

func TestAnArgumentThatDiffersInEachAttemptFailsTheRestarts(t *testing.T) {
	wantFailure(t, func(t testing.TB) { exploreAppend(t, 1) }, "wrong output", "an argument has changed", "VONK_SEED=")
}
