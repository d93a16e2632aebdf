package compat_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd"
)

// The fixture resume-1 is what an earlier binary has left of resumedProgram, so neither may change.

type resumedArgs struct {
	Since time.Time
	Extra rdd.Broadcast[int64]
	Seen  rdd.Counter
}

var (
	recordsComputed atomic.Int64

	resumedSums = rdd.Define("resumed.sums", func(sc *rdd.Context, a resumedArgs) rdd.RDD[rdd.Pair[int64, int64]] {
		pairs := rdd.MapConcurrent(rdd.Range(sc, 0, 6, 2), 1, func(tc *rdd.TaskContext, n int64) (rdd.Pair[int64, int64], error) {
			recordsComputed.Add(1)
			a.Seen.Add(tc, 1)
			return rdd.KV(n%2, n+a.Extra.Value()), nil
		})
		return rdd.SortByKey(rdd.ReduceByKey(pairs, func(a, b int64) int64 { return a + b }))
	})
	resumedEffect = rdd.Define("resumed.effect", func(sc *rdd.Context, _ struct{}) rdd.Job[struct{}] {
		return rdd.Foreach(rdd.Parallelize(sc, []string{"fig"}, 1), func(*rdd.TaskContext, string) error { recordsComputed.Add(1); return nil })
	})
)

func resumedProgram(ctx context.Context, t *testing.T, sc *rdd.Context) {
	seen := rdd.NewCounter(sc, "seen")
	sums := resumedSums(sc, resumedArgs{time.Unix(1e9, 0).UTC(), rdd.NewBroadcast[int64](sc, 10), seen})
	want(t, must(sums.Collect(ctx)), "[{0 36} {1 39}]")
	want(t, []int64{must(sums.Count(ctx)), seen.Value()}, "[2 6]")
	want(t, must(sums.Take(ctx, 1)), "[{0 36}]")
	must(resumedEffect(sc, struct{}{}).Run(ctx))
}

func resumedOptions(dir string) []rdd.Option {
	return []rdd.Option{rdd.Master("local[2]"), rdd.AppName("resumed"), rdd.Set("files.maxPartitionBytes", "1MiB"), rdd.Set("resume.dir", dir)}
}

func TestANewBinaryGoesOnFromAResumeDirOfVersion1(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(stored+"/resume-1")); err != nil {
		t.Fatal(err)
	}
	sc := must(rdd.NewContext(slices.Concat(resumedOptions(dir), []rdd.Option{
		rdd.Set("resume.anyBinary", "true"), rdd.Set("resume.anyCommandLine", "true"), rdd.Set("log.level", "error"),
	})...))
	resumedProgram(t.Context(), t, sc)
	want(t, recordsComputed.Load(), "0")
	// The fixture also has entries about files, for package resume. A success would look for those files.
	if err := sc.StopWithError(errors.New("unfinished")); err != nil {
		t.Fatal(err)
	}
}
