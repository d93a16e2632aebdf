package rdd_test

import (
	"testing"

	"github.com/vonk/vonk/rdd"
)

// BenchmarkNarrowSteps reports time and allocations for each record.
func BenchmarkNarrowSteps(b *testing.B) {
	sc, err := rdd.NewContext(rdd.Master("local[1]"))
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = sc.Stop() }()
	tripled := rdd.Map(rdd.Range(sc, 0, int64(b.N), 1), func(n int64) int64 { return 3 * n })
	keyed := byRemainder(tripled.Filter(func(n int64) bool { return n%2 == 0 }), 100)
	b.ReportAllocs()
	b.ResetTimer()
	if _, err := rdd.ReduceByKey(keyed, add).Count(b.Context()); err != nil {
		b.Fatal(err)
	}
}
