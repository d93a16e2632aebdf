package rdd_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
)

// peakMiB returns the most memory that this process has had.
func peakMiB() (mib float64, _ error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &mib)
	return mib / 1024, err
}

// heavyValue has one field set, to about 200 MB when encoded.
type heavyValue struct {
	Numbers []float64
	Words   []string
	Table   map[int64]string
}

var peaksWith = rdd.Define("peaks-with", func(sc *rdd.Context, _ rdd.Broadcast[heavyValue]) rdd.RDD[float64] {
	return rdd.TryMap(rdd.Range(sc, 0, 3, 3), func(tc, int64) (float64, error) { return peakMiB() })
})

// The driver's peak is that of the whole test process, so run one case at a time.
func BenchmarkBroadcastMemory(b *testing.B) {
	const size, wordSize = 200_000_000, 100
	word := func(i int) string { return fmt.Sprintf("%0*d", wordSize, i) }
	for name, fill := range map[string]func(*heavyValue){
		"numbers": func(v *heavyValue) { v.Numbers = slices.Repeat([]float64{1}, size/8) },
		"words": func(v *heavyValue) {
			v.Words = make([]string, size/wordSize)
			for i := range v.Words {
				v.Words[i] = word(i)
			}
		},
		"table": func(v *heavyValue) {
			v.Table = make(map[int64]string, size/wordSize)
			for i := range size / wordSize {
				v.Table[int64(i)] = word(i)
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			sc := start(b, "local-cluster[3,1,1024]", "scheduler.minRegisteredResourcesRatio", "1")
			var value heavyValue
			fill(&value)
			b.ReportMetric(got(peakMiB()).ok(b), "MiB-before")
			peaks := got(peaksWith(sc, rdd.NewBroadcast(sc, value)).Collect(b.Context())).ok(b)
			b.ReportMetric(got(peakMiB()).ok(b), "MiB-driver")
			b.ReportMetric(slices.Max(peaks), "MiB-executor")
		})
	}
}
