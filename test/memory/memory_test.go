//go:build scale && linux

// Package memory measures the resident size of jobs whose records are large. Each job runs in a
// process of its own.
package memory

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/vonk/vonk/rdd"
)

const (
	mib = 1 << 20
	// jobVariable makes the test binary run a job, on the master and with the budget of its arguments.
	jobVariable = "VONK_TEST_JOB"
)

type row = rdd.Pair[int64, []byte]

type spec struct {
	Operator      string
	Records, Size int64
}

func countOf[T any](r rdd.RDD[T]) rdd.RDD[int64] {
	return rdd.Map(r, func(T) int64 { return 1 })
}

// Each operator has a result for each row.
var operators = map[string]func(rdd.RDD[row]) rdd.RDD[int64]{
	"Repartition": func(r rdd.RDD[row]) rdd.RDD[int64] { return countOf(r.Repartition(2)) },
	"SortByKey":   func(r rdd.RDD[row]) rdd.RDD[int64] { return countOf(rdd.SortByKey(r, rdd.Partitions(2))) },
	"SortBy": func(r rdd.RDD[row]) rdd.RDD[int64] {
		return countOf(rdd.SortBy(r, func(a, b row) int { return cmp.Compare(a.Key, b.Key) }))
	},
	"Join":       func(r rdd.RDD[row]) rdd.RDD[int64] { return countOf(rdd.Join(r, r, rdd.Partitions(2))) },
	"CoGroup":    func(r rdd.RDD[row]) rdd.RDD[int64] { return countOf(rdd.CoGroup(r, r, rdd.Partitions(2))) },
	"GroupByKey": func(r rdd.RDD[row]) rdd.RDD[int64] { return countOf(rdd.GroupByKey(r, rdd.Partitions(2))) },
	"ReduceByKey": func(r rdd.RDD[row]) rdd.RDD[int64] {
		return countOf(rdd.ReduceByKey(r, func(a, _ []byte) []byte { return a }, rdd.Partitions(2)))
	},
	"Distinct": func(r rdd.RDD[row]) rdd.RDD[int64] {
		return countOf(rdd.Distinct(rdd.Map(r, func(p row) string { return string(p.Value) }), rdd.Partitions(2)))
	},
	"Persist": func(r rdd.RDD[row]) rdd.RDD[int64] { return countOf(r.Persist(rdd.MemoryAndDisk)) },
}

var job = rdd.Define("job", func(sc *rdd.Context, s spec) rdd.RDD[int64] {
	return operators[s.Operator](rdd.Map(rdd.Range(sc, 0, s.Records, 8), func(i int64) row {
		key := i * 7 % s.Records
		return rdd.KV(key, bytes.Repeat(fmt.Appendf(nil, "%08d", key), int(s.Size/8)))
	}))
})

var garbage []byte

func TestMain(m *testing.M) {
	rdd.Init()
	if os.Getenv(jobVariable) == "" {
		os.Exit(m.Run())
	}
	var s spec
	var master, budget string
	_, err := fmt.Sscan(os.Getenv(jobVariable), &s.Operator, &s.Records, &s.Size, &master, &budget)
	if err == nil {
		// A program may have used some of its heap before it starts a context.
		garbage = make([]byte, 8*mib)
		garbage = nil
		runtime.GC()
		err = rdd.Run(func(ctx context.Context, sc *rdd.Context) error {
			count, err := job(sc, s).Count(ctx)
			if err == nil && count != s.Records {
				err = fmt.Errorf("got %d results", count)
			}
			return err
		}, rdd.Master(master), rdd.Set("executor.memory", budget), rdd.Set("log.level", "error"))
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// peakOf runs a job, and returns the peak of the largest process, among the driver and its executors.
func peakOf(t *testing.T, s spec, master string, budget int64) int64 {
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), "TMPDIR="+t.TempDir(), fmt.Sprintf("%s=%s %d %d %s %db", jobVariable, s.Operator, s.Records, s.Size, master, budget))
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return child.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
}

func TestATinyJobLeavesMostOfALargeBudgetUntouched(t *testing.T) {
	const budget = 1024 * mib
	if peak := peakOf(t, spec{"Repartition", 8, 8}, "local[2]", budget); peak > budget/4 {
		t.Errorf("the peak is %d MiB", peak/mib)
	}
}

func TestThePeakIsWithinTheBudgetAndTwoRecordsForEachTask(t *testing.T) {
	for _, c := range []struct {
		master                       string
		tasks, budget, records, size int64
	}{
		{"local[2]", 2, 64 * mib, 400, 1e6},
		{"local[2]", 2, 256 * mib, 24, 50e6},
		{"local-cluster[2,1,256]", 1, 256 * mib, 24, 50e6},
	} {
		for _, operator := range slices.Sorted(maps.Keys(operators)) {
			t.Run(fmt.Sprintf("%s of %d MB on %s", operator, c.size/1e6, c.master), func(t *testing.T) {
				peak, bound := peakOf(t, spec{operator, c.records, c.size}, c.master, c.budget), c.budget*3/2+50*mib+2*c.size*c.tasks
				if t.Logf("peak %d MiB, of %d allowed", peak/mib, bound/mib); peak > bound {
					t.Fail()
				}
			})
		}
	}
}
