package steps

import (
	"cmp"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/adaptive"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
)

// With adaptive.enabled, a sort's sampling job also measures the input, so the ranges fit before any map task
// runs. A range may then end in the middle of a skewed key. The key's records are divided in the order
// of the input, so the sort stays stable.

const (
	// An adaptive sort samples for at least minSampledRanges, and makes up to rangesPerSampled times as many.
	minSampledRanges = 16
	rangesPerSampled = 16
	// After a partition's first records, one in measuredEvery is measured. A prime follows no pattern in the data.
	measuredFirst = 16
	measuredEvery = 61
)

// byteMeter estimates the encoded size of a partition.
type byteMeter struct {
	codec  records.Codec
	writer codec.Writer
	seen   int64
	// first is the size of the first records. later is that of the measured records among the others.
	first, later, measuredLater int64
}

func (m *byteMeter) add(record records.Pointer) {
	if m.seen++; m.seen > measuredFirst && (m.seen-measuredFirst)%measuredEvery != 1 {
		return
	}
	m.writer.Buf = m.writer.Buf[:0]
	if m.codec.Encode(&m.writer, record); m.seen <= measuredFirst {
		m.first += int64(len(m.writer.Buf))
	} else {
		m.later, m.measuredLater = m.later+int64(len(m.writer.Buf)), m.measuredLater+1
	}
}

func (m *byteMeter) total() int64 {
	return m.first + int64(float64(m.later)*float64(m.seen-measuredFirst)/float64(max(m.measuredLater, 1)))
}

// keyCut says that a range ends among the records of its bound's key. The next range starts in an input
// partition, after some of the records that the key has there.
type keyCut struct {
	Bound, Partition int
	After            int64
}

// adaptRanges completes the layout of a sort from its samples, and returns the bounds and the cuts.
func adaptRanges(d *lineage.Dataset, layout *lineage.Layout, samples []keySample, order Order, wanted, sampledRanges int) (*records.Slice, []keyCut, error) {
	keys, count, err := weighKeys(samples, order.Key)
	if err != nil {
		return nil, nil, err
	}
	var bytes int64
	for _, s := range samples {
		bytes += s.Bytes
	}
	usual, recordSize := layout.Partitions, float64(bytes)/max(count, 1)
	layout.Estimate = lineage.Exactly(bytes)
	if layout.Partitions = cmp.Or(wanted, min(adaptive.RangePartitions(d, bytes, usual), rangesPerSampled*sampledRanges)); wanted == 0 {
		adaptive.NotePartitions(layout, bytes, usual)
	}
	skewed, skewedBytes := map[string]float64{}, 0.0
	bounds, cuts := rangeBounds(keys, count, layout.Partitions, order, func(key records.Pointer, weight float64) bool {
		isSkewed := adaptive.IsSkewed(d, weight*recordSize, float64(bytes), layout.Partitions)
		if isSkewed {
			skewed[adaptive.KeyText(order.Key.Reflect, key)] += weight
			skewedBytes += weight * recordSize
		}
		return isSkewed
	})
	if len(cuts) > 0 {
		layout.Partitioner = "" // a key is no longer in one partition
		adaptive.NoteShared(layout, rangesTouching(cuts), int64(skewedBytes), adaptive.Heaviest(skewed))
	}
	return bounds, cuts, nil
}

// rangesTouching counts the ranges on either side of some cuts, which are in order.
func rangesTouching(cuts []keyCut) int {
	ranges := 2 * len(cuts)
	for i := 1; i < len(cuts); i++ {
		if cuts[i].Bound == cuts[i-1].Bound+1 {
			ranges--
		}
	}
	return ranges
}

// routeThroughCuts takes the router that finds the first range of each key, for one map task. It returns the
// router that moves on to the key's next range at each cut.
func routeThroughCuts(t *executor.Task, first func(records.Pointer) int, bounds *records.Slice, cuts []keyCut, order Order) func(records.Pointer) int {
	if len(cuts) == 0 {
		return first
	}
	// A key's progress is kept at the key's first bound.
	type progress struct {
		seen   int64
		passed int
	}
	cutAt, progressAt := make([]*keyCut, bounds.Len()+1), make([]progress, bounds.Len())
	for i := range cuts {
		cutAt[cuts[i].Bound] = &cuts[i]
	}
	return func(record records.Pointer) int {
		start := first(record)
		if cutAt[start] == nil || order.Compare(bounds.At(start), record) != 0 {
			return start
		}
		p := &progressAt[start]
		for cut := cutAt[start+p.passed]; cut != nil; cut = cutAt[start+p.passed] {
			if cmp.Or(cmp.Compare(cut.Partition, t.Partition), cmp.Compare(cut.After, p.seen)) > 0 || order.Compare(bounds.At(cut.Bound), record) != 0 {
				break
			}
			p.passed++
		}
		p.seen++
		return start + p.passed
	}
}
