package steps

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
)

// Parallelize is rdd.Parallelize.
func Parallelize(c replay.Context, recordType *records.Type, data *records.Slice, partitions int) replay.Handle {
	h := c.NewSource("Parallelize", recordType)
	d := h.Dataset()
	if partitions = setPartitions(d, partitions, d.ListBytes); d.Err == nil {
		length := uint64(data.Len())
		d.Check(d.PutLists(recordType.Reflect, partitions, func(i int) *records.Slice {
			return data.Range(int(partStart(length, i, partitions)), int(partStart(length, i+1, partitions)))
		}))
	}
	d.Compute = func(t *executor.Task, partition int, out records.Consumer) {
		d.ReadList(t, recordType, partition, &t.Metrics.InputRecords, out)
	}
	return h
}

// Range is rdd.Range.
func Range(c replay.Context, start, end int64, partitions int) replay.Handle {
	h := c.NewSource("Range", records.TypeOf[int64]())
	d := h.Dataset()
	d.Detail = fmt.Sprint(start, ", ", end)
	length := uint64(max(end, start) - start)
	setPartitions(d, partitions, func() int64 { return 8 * int64(min(length, math.MaxInt64/8)) })
	d.Compute = func(t *executor.Task, partition int, out records.Consumer) {
		yield, count := records.Typed[int64](out), d.Partitions(t)
		for i, to := partStart(length, partition, count), partStart(length, partition+1, count); i < to; i++ {
			t.Poll()
			if t.Metrics.InputRecords++; !yield(start + int64(i)) {
				return
			}
		}
	}
	return h
}

// partStart returns where the i-th of n equal parts of length starts.
func partStart(length uint64, i, n int) uint64 {
	high, low := bits.Mul64(length, uint64(i))
	start, _ := bits.Div64(high, low, uint64(n))
	return start
}

// setPartitions gives a source that many partitions, or the default number for zero. It returns the number.
// Bytes gives the size of the source, when that is planned.
func setPartitions(d *lineage.Dataset, partitions int, bytes func() int64) int {
	if d.RequirePartitions(partitions, 0); d.Err != nil {
		return 0
	}
	partitions = cmp.Or(partitions, d.Graph.Settings.Parallelism)
	d.ComputeLayout = func(lineage.Planner) (lineage.Layout, error) {
		return lineage.Layout{Partitions: partitions, Estimate: lineage.Exactly(bytes())}, nil
	}
	return partitions
}
