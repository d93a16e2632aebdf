package rdd_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"
)

// processorTime returns the CPU time of this process, and of its children that have ended.
func processorTime(b *testing.B) (sum time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		got(0, syscall.Getrusage(who, &usage)).ok(b)
		sum += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return sum
}

// BenchmarkManyHolders has a shuffle of 200 by 200 as its operation. It reports the CPU time of the
// driver and all executors, less that of a cluster which runs only a job without a shuffle.
func BenchmarkManyHolders(b *testing.B) {
	for _, records := range []int64{200_000, 20_000_000} {
		for _, executors := range []int{8, 24} {
			b.Run(fmt.Sprintf("records=%d/executors=%d", records, executors), func(b *testing.B) {
				run := func(shuffles int) time.Duration {
					before := processorTime(b)
					sc := startAll(b, fmt.Sprintf("local-cluster[%d,1,256]", executors), "executor.memory", "256m")
					got(emptyTasks(sc, 200).Count(b.Context())).ok(b)
					for range shuffles {
						got(exchanged(sc, exchange{records, 200, 200}).Count(b.Context())).ok(b)
					}
					got(0, sc.Stop()).ok(b)
					return processorTime(b) - before
				}
				b.ReportMetric((run(b.N)-run(0)).Seconds()/float64(b.N), "cpu-s/op")
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}
