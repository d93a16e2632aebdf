package steps

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/rdd/internal/adaptive"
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
	ranged := ByRange(op, in, order, o.Partitions, adaptive.Enabled(in.Dataset()))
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
// Adapts lets the measured size decide that instead, and lets ranges share a key: see sortshare.go.
func ByRange(op string, in replay.Handle, order Order, wanted int, adapts bool) replay.Handle {
	ranges := func(inputs int) int { return cmp.Or(wanted, max(inputs, 1)) }
	sampledRanges := ranges
	if adapts && wanted == 0 {
		sampledRanges = func(inputs int) int { return max(inputs, minSampledRanges, in.Dataset().Graph.Settings.Parallelism) }
	}
	samples := sampleKeys(op, in, order.Key, sampledRanges, adapts)
	var d *lineage.Dataset
	h := Exchange(op, in, func(t *executor.Task, _ int) func(records.Pointer) int {
		bounds, _ := d.FetchRecords(t, order.Key)
		route := func(record records.Pointer) int {
			return sort.Search(bounds.Len(), func(i int) bool { return order.Compare(bounds.At(i), record) >= 0 })
		}
		if !adapts {
			return route
		}
		cuts, _ := samples.FetchRecords(t, records.TypeOf[keyCut]())
		return routeThroughCuts(t, route, bounds, records.Values[keyCut](cuts), order)
	})
	d = h.Dataset()
	d.ComputeLayout = func(p lineage.Planner) (lineage.Layout, error) {
		layout := lineage.Layout{Partitions: ranges(d.Parents[0].Layout().Partitions), Partitioner: "range " + d.UniqueName(), Shuffled: true}
		var sampled *records.Slice
		if layout.Partitions > 1 || adapts && wanted == 0 {
			var err error
			if sampled, err = results.CollectFrom(p, samples, nil); err != nil {
				return layout, err
			}
		}
		err := p.CallUser(func() error {
			if adapts {
				bounds, cuts, err := adaptRanges(d, &layout, records.Values[keySample](sampled), order, wanted, sampledRanges(d.Parents[0].Layout().Partitions))
				if err != nil {
					return err
				}
				return cmp.Or(d.BroadcastRecords(order.Key, bounds), samples.BroadcastRecords(records.TypeOf[keyCut](), records.View(cuts)))
			}
			keys, total, err := weighKeys(records.Values[keySample](sampled), order.Key)
			if err != nil {
				return err
			}
			bounds, _ := rangeBounds(keys, total, layout.Partitions, order, func(records.Pointer, float64) bool { return false })
			return d.BroadcastRecords(order.Key, bounds)
		})
		return layout, err
	}
	return h
}

// keySample is some keys of a partition. Seen counts the records that they stand for, and Bytes is about the partition's size.
type keySample struct {
	EncodedKeys []byte
	Seen, Bytes int64
}

// sampleKeys returns a dataset with a keySample for each partition of the input. It sets Bytes only if measures is true.
func sampleKeys(op string, in replay.Handle, keyType *records.Type, ranges func(inputs int) int, measures bool) *lineage.Dataset {
	d := replay.Derive(op, records.TypeOf[keySample](), in).Dataset()
	d.Compute = func(t *executor.Task, partition int, out records.Consumer) {
		c, inputs := &Context{Task: t, Dataset: d, Partition: partition}, d.Partitions(t)
		// Each partition gives three times its share, since some partitions are larger than others.
		size := 3*min(samplesPerRange*ranges(inputs), maxSamples)/inputs + 1
		var meter byteMeter
		var observe func(records.Pointer)
		if recordCodec, err := d.Parents[0].Type.Codec(); measures && err == nil {
			meter.codec, observe = recordCodec, meter.add
		}
		keys, seen := Reservoir(c, keyType, size, maxSampleBytes/int64(inputs), Random(0, partition), observe)
		sample := keySample{Seen: seen, Bytes: meter.total()}
		t.Check(executor.Hopeless(sample.setKeys(c, keyType, keys)))
		c.EmitAll(records.View([]keySample{sample}), out)
		c.Finish(nil)
	}
	return d
}

// setKeys encodes the keys. If even one key from each partition would take over an eighth of an
// executor's memory, only every n-th partition gives its key, which then stands for n partitions.
func (s *keySample) setKeys(c *Context, keyType *records.Type, keys *records.Slice) error {
	frames, err := keyType.MarshalAllInFrames(keys)
	var size int64
	for _, frame := range frames {
		size += int64(len(frame))
	}
	if err == nil && keys.Len() == 1 {
		allowed := max(c.Dataset.Graph.Settings.ExecutorMemory/8, maxSampleBytes)
		n := (size*int64(c.Dataset.Partitions(c.Task)) + allowed - 1) / allowed
		if s.Seen *= n; size > allowed || int64(c.Partition)%n != 0 {
			s.Seen = 0
			frames, err = keyType.MarshalAllInFrames(records.NewSlice(keyType))
		}
	}
	s.EncodedKeys = slices.Concat(frames...)
	return err
}

// weightedKey is a sampled key, with the number of records that it stands for.
type weightedKey struct {
	key       records.Pointer
	weight    float64
	partition int
}

// weighKeys also returns the number of all records.
func weighKeys(samples []keySample, keyType *records.Type) (keys []weightedKey, total float64, _ error) {
	for partition, s := range samples {
		decoded, err := keyType.UnmarshalAll(s.EncodedKeys)
		if err != nil {
			return nil, 0, err
		}
		for i := range decoded.Len() {
			keys = append(keys, weightedKey{decoded.At(i), float64(s.Seen) / float64(decoded.Len()), partition})
		}
		total += float64(s.Seen)
	}
	return keys, total, nil
}

// rangeBounds returns the last key of each range but the last. Each range aims at an equal
// share of the records that are left, so a very common key spoils only its own range.
// Ranges may also end among the records of a key that isShared, which gives cuts.
func rangeBounds(keys []weightedKey, total float64, ranges int, order Order, isShared func(key records.Pointer, weight float64) bool) (bounds *records.Slice, cuts []keyCut) {
	bounds = records.NewSlice(order.Key)
	left, filled := total, 0.0
	// place adds records that start at a sample to the current range, or starts a new range with them.
	place := func(sample int, weight float64) (isNewRange bool) {
		if isNewRange = bounds.Len() < ranges-1 && filled > 0 && filled+weight/2 > left/float64(ranges-bounds.Len()); isNewRange {
			order.Key.Assign(bounds.Add(), keys[sample-1].key)
			left, filled = left-filled, 0
		}
		filled += weight
		return isNewRange
	}
	slices.SortFunc(keys, func(a, b weightedKey) int { return cmp.Or(order.Compare(a.key, b.key), a.partition-b.partition) })
	for i := 0; i < len(keys) && bounds.Len() < ranges-1; {
		first, weight := i, keys[i].weight
		for i++; i < len(keys) && order.Compare(keys[i].key, keys[first].key) == 0; i++ {
			weight += keys[i].weight
		}
		if !isShared(keys[first].key, weight) {
			place(first, weight)
			continue
		}
		place(first, keys[first].weight)
		for sample, before := first+1, 0.0; sample < i; sample++ { // before counts the key's earlier records in the sample's partition
			if before += keys[sample-1].weight; keys[sample-1].partition != keys[sample].partition {
				before = 0
			}
			if place(sample, keys[sample].weight) {
				cuts = append(cuts, keyCut{Bound: bounds.Len() - 1, Partition: keys[sample].partition, After: int64(before)})
			}
		}
	}
	return bounds, cuts
}
