package rddtest_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/rddtest"
)

// orders stands for a table in a database. Simulated tasks run one at a time.
var orders table

type table struct {
	rows []int64
	// index has the row of each key.
	index map[int64]int
}

func (t *table) insert(key int64) { t.index[key], t.rows = len(t.rows), append(t.rows, key) }

func (t *table) upsert(key int64) {
	if row, exists := t.index[key]; exists {
		t.rows[row] = key
	} else {
		t.insert(key)
	}
}

var load = rdd.Define("load", func(sc *rdd.Context, upserts bool) rdd.Job[struct{}] {
	return rdd.Foreach(rdd.Range(sc, 0, 40, 4), func(_ *rdd.TaskContext, key int64) error {
		if upserts {
			orders.upsert(key)
		} else {
			orders.insert(key)
		}
		return nil
	})
})

// exploreLoad returns how often the job ran.
func exploreLoad(t testing.TB, seeds int, upserts bool) (runs int) {
	rows := rddtest.Explore(t, seeds, func(ctx context.Context, sc *rdd.Context) ([]int64, error) {
		runs, orders = runs+1, table{index: map[int64]int{}}
		_, err := load(sc, upserts).Run(ctx)
		return orders.rows, err
	})
	if len(rows) != 40 {
		t.Errorf("without faults, the table has %d rows", len(rows))
	}
	return runs
}

func TestAnInsertThatIsNotIdempotentFailsAtOnce(t *testing.T) {
	wantFailure(t, func(t testing.TB) { exploreLoad(t, 5, false) }, "seed 1: wrong result", "got 41 records, want 40", "after: 1")
	for seed := 2; seed <= 3; seed++ {
		t.Setenv("VONK_SEED", fmt.Sprint(seed))
		wantFailure(t, func(t testing.TB) { exploreLoad(t, 5, false) }, fmt.Sprintf("seed %d: wrong result", seed))
	}
}

func TestAnUpsertPassesAThousandSeedsAndRunsOnceWithoutFaults(t *testing.T) {
	if runs := exploreLoad(t, 1000, true); runs != 1+1000 {
		t.Errorf("the job ran %d times", runs)
	}
}
