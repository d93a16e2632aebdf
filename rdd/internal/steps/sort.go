package steps

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/results"
)

const (
	// samplesPerRange keeps partitions within about a tenth of their ideal size.
	samplesPerRange = 200
	maxSamples      = 1 << 20
	maxSampleBytes  = 8 << 20
)

// Order says how to sort records that start with their key. Its functions take keys, and so also records.
type Order struct {
	Key     *records.Type
	Compare func(a, b records.Pointer) int
	// Prefix may be nil. See shuffle.Order.
	Prefix func(records.Pointer) uint64
}

func (o Order) reversed() Order {
	r := Order{Key: o.Key, Compare: func(a, b records.Pointer) int { return o.Compare(b, a) }}
	if o.Prefix != nil {
		r.Prefix = func(key records.Pointer) uint64 { return ^o.Prefix(key) }
	}
	return r
}

// Sort sorts within and across partitions.
func Sort(op string, in replay.Handle, order Order, o ShuffleOptions) replay.Handle {
	if o.Descending {
		order = order.reversed()
	}
	ranged := ByRange(op, in, order, o.Partitions)
	o.checkPartitions(ranged.Dataset())
	ranged.Dataset().Detail = fmt.Sprint("descending ", o.Descending)
	return SortEachPartition(op, ranged, order, true)
}

// SortEachPartition sorts within partitions. Fresh is as in shuffle.Input.
func SortEachPartition(op string, in replay.Handle, order Order, fresh bool) replay.Handle {
	h := replay.Derive(op, nil, in)
	d := h.Dataset()
	parent, c := d.Parents[0], d.RequireCodec()
	d.Compute = func(t *executor.Task, partition int, out records.Consumer) {
		input := shuffle.Input[records.Pointer]{Fresh: fresh, Records: func(yield records.Yield) { parent.Read(t, partition, records.ByAddress(yield)) }}
		shuffle.SortUntyped(t, d.Type.Type, c, shuffle.Order[codec.Untyped]{Compare: order.Compare, Prefix: order.Prefix}, input)(d.Type.Untyped(out))
	}
	return h
}

// ByRange exchanges records so that each partition holds a range of keys, and all hold about
// equally many records. With zero partitions wanted, the result has as many as the input.
func ByRange(op string, in replay.Handle, order Order, wanted int) replay.Handle {
	ranges := func(inputs int) int { return cmp.Or(wanted, max(inputs, 1)) }
	samples := sampleKeys(op, in, order.Key, ranges)
	var d *lineage.Dataset
	h := Exchange(op, in, func(t *executor.Task, _ int) func(records.Pointer) int {
		bounds, _ := d.FetchRecords(t, order.Key)
		return func(record records.Pointer) int {
			return sort.Search(bounds.Len(), func(i int) bool { return order.Compare(bounds.At(i), record) >= 0 })
		}
	})
	d = h.Dataset()
	d.ComputeLayout = func(p lineage.Planner) (lineage.Layout, error) {
		layout := lineage.Layout{Partitions: ranges(d.Parents[0].Layout().Partitions), Partitioner: fmt.Sprint("range ", d.ID), Shuffled: true}
		var sampled *records.Slice
		if layout.Partitions > 1 {
			var err error
			if sampled, err = results.CollectFrom(p, samples, nil); err != nil {
				return layout, err
			}
		}
		return layout, p.CallUser(func() error {
			keys, total, err := weighKeys(records.Values[keySample](sampled), order.Key)
			if err != nil {
				return err
			}
			return d.BroadcastRecords(order.Key, rangeBounds(keys, total, layout.Partitions, order))
		})
	}
	return h
}

// keySample is some keys of a partition. Seen counts all of the partition's records.
type keySample struct {
	EncodedKeys []byte
	Seen        int64
}

// sampleKeys returns a dataset with a keySample for each partition of the input.
func sampleKeys(op string, in replay.Handle, keyType *records.Type, ranges func(inputs int) int) *lineage.Dataset {
	d := replay.Derive(op, records.TypeOf[keySample](), in).Dataset()
	d.Compute = func(t *executor.Task, partition int, out records.Consumer) {
		c, inputs := &Context{Task: t, Dataset: d, Partition: partition}, d.Partitions(t)
		// Each partition gives three times its share, since some partitions are larger than others.
		size := 3*min(samplesPerRange*ranges(inputs), maxSamples)/inputs + 1
		keys, seen := Reservoir(c, keyType, size, maxSampleBytes/int64(inputs), Random(0, partition))
		encoded, err := keyType.MarshalAll(keys)
		t.Check(executor.Hopeless(err))
		c.EmitAll(records.View([]keySample{{encoded, seen}}), out)
		c.Finish(nil)
	}
	return d
}

// weightedKey is a sampled key, with the number of records that it stands for.
type weightedKey struct {
	key    records.Pointer
	weight float64
}

// weighKeys also returns the number of all records.
func weighKeys(samples []keySample, keyType *records.Type) (keys []weightedKey, total float64, _ error) {
	for _, s := range samples {
		decoded, err := keyType.UnmarshalAll(s.EncodedKeys)
		if err != nil {
			return nil, 0, err
		}
		for i := range decoded.Len() {
			keys = append(keys, weightedKey{decoded.At(i), float64(s.Seen) / float64(decoded.Len())})
		}
		total += float64(s.Seen)
	}
	return keys, total, nil
}

// rangeBounds returns the last key of each range but the last. Each range aims at an equal
// share of the records that are left, so a very common key spoils only its own range.
func rangeBounds(keys []weightedKey, total float64, ranges int, order Order) *records.Slice {
	bounds, left, filled := records.NewSlice(order.Key), total, 0.0
	slices.SortFunc(keys, func(a, b weightedKey) int { return order.Compare(a.key, b.key) })
	for i := 0; i < len(keys) && bounds.Len() < ranges-1; {
		first, weight := i, keys[i].weight
		for i++; i < len(keys) && order.Compare(keys[i].key, keys[first].key) == 0; i++ {
			weight += keys[i].weight
		}
		if filled > 0 && filled+weight/2 > left/float64(ranges-bounds.Len()) {
			order.Key.Assign(bounds.Add(), keys[first-1].key)
			left, filled = left-filled, 0
		}
		filled += weight
	}
	return bounds
}
