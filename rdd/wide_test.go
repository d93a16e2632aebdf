package rdd_test

import (
	"flag"
	"syscall"
	"testing"

	"github.com/vonk/vonk/rdd"
)

var wide = flag.Int("wide", 150, "the maps and the reducers of the shuffle that must need few open files")

var wideShuffle = rdd.Define("wide-shuffle", func(sc *rdd.Context, n int) rdd.RDD[int64] {
	return rdd.Range(sc, 0, int64(n)*int64(n), n).Repartition(n)
})

func TestAWideShuffleNeedsFewerOpenFilesThanItHasMaps(t *testing.T) {
	var limit syscall.Rlimit
	got(0, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)).ok(t)
	got(0, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: uint64(*wide / 2), Max: limit.Max})).ok(t)
	defer func() { got(0, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)).ok(t) }()
	// With so little memory, nearly every map output is a file.
	sc := start(t, local, "executor.memory", "1MiB")
	got(wideShuffle(sc, *wide).Count(t.Context())).is(t, int64(*wide**wide))
}
