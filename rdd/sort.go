package rdd

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
)

const (
	// samplesPerRange keeps partitions within about a tenth of their ideal size.
	samplesPerRange = 200
	maxSamples      = 1 << 20
	maxSampleBytes  = 8 << 20
)

// ordering says how to sort records T by keys K.
type ordering[T, K any] struct {
	key     func(*T) *K
	compare func(a, b K) int
	// prefix may be nil.
	prefix func(*K) uint64
}

func naturally[T any, K cmp.Ordered](key func(*T) *K) ordering[T, K] {
	return ordering[T, K]{key, cmp.Compare[K], codec.PrefixFor[K]()}
}

func keyOf[K, V any](p *Pair[K, V]) *K { return &p.Key }

func (o ordering[T, K]) reversed() ordering[T, K] {
	r := ordering[T, K]{key: o.key, compare: func(a, b K) int { return o.compare(b, a) }}
	if o.prefix != nil {
		r.prefix = func(k *K) uint64 { return ^o.prefix(k) }
	}
	return r
}

// SortByKey sorts the pairs by key, within and across partitions. Equal keys keep
// their order. The first action runs a job that samples the keys.
func SortByKey[K cmp.Ordered, V any](r RDD[Pair[K, V]], opts ...ShuffleOption) RDD[Pair[K, V]] {
	return sortAll("SortByKey", r, naturally(keyOf[K, V]), opts).keepingKeys()
}

// Sort is SortByKey for records that are their own keys.
func Sort[T cmp.Ordered](r RDD[T], opts ...ShuffleOption) RDD[T] {
	return sortAll("Sort", r, naturally(identity[*T]), opts)
}

// SortBy is Sort in the order of compare, which works as for slices.SortFunc.
func SortBy[T any](r RDD[T], compare func(a, b T) int, opts ...ShuffleOption) RDD[T] {
	out := sortAll("SortBy", r, ordering[T, T]{key: identity[*T], compare: compare}, opts)
	out.node.parents[0].require(compare != nil, nilFunction)
	return out
}

// SortWithinPartitions sorts each partition by itself. After PartitionBy, it
// gives each key's records in a chosen order.
func SortWithinPartitions[T any](r RDD[T], compare func(a, b T) int) RDD[T] {
	out := sortEach("SortWithinPartitions", r, ordering[T, T]{key: identity[*T], compare: compare}, false)
	out.node.require(compare != nil, nilFunction)
	return out.keepingKeys()
}

func sortAll[T, K any](op string, r RDD[T], o ordering[T, K], opts []ShuffleOption) RDD[T] {
	options := gatherOptions(opts)
	if options.descending {
		o = o.reversed()
	}
	ranged := byRange(op, r, o, options.partitions)
	ranged.node.checkOptions(options)
	ranged.node.detail = fmt.Sprint("descending ", options.descending)
	return sortEach(op, ranged, o, true)
}

func sortEach[T, K any](op string, r RDD[T], o ordering[T, K], fresh bool) RDD[T] {
	out, parent := derive[T](op, r), r.node
	c, err := codec.For[T]()
	out.node.check(err)
	order := shuffle.Order[T]{Compare: func(a, b *T) int { return o.compare(*o.key(a), *o.key(b)) }}
	if o.prefix != nil {
		order.Prefix = func(record *T) uint64 { return o.prefix(o.key(record)) }
	}
	out.node.compute = func(t *executor.Task, partition int) iter.Seq[T] {
		return shuffle.Sort(t, c, order, shuffle.Input[T]{Records: parent.iterate(t, partition), Fresh: fresh})
	}
	return out
}

// byRange exchanges so that each partition holds a range of keys, and all about
// equally many records. With zero partitions wanted, it has as many as r.
func byRange[T, K any](op string, r RDD[T], o ordering[T, K], wanted int) RDD[T] {
	ranges := func(inputs int) int { return cmp.Or(wanted, max(inputs, 1)) }
	samples := summaries(op, r, true, func(tc *TaskContext, records iter.Seq[T]) ([]sample[K], error) {
		inputs, slot := tc.dataset.partitions(tc.task), new(T)
		keys := func(yield func(K) bool) {
			records(func(record T) bool {
				*slot = record
				return yield(*o.key(slot))
			})
		}
		// Three times the share, since some partitions are larger than others.
		size := 3*min(samplesPerRange*ranges(inputs), maxSamples)/inputs + 1
		return []sample[K]{reservoir(tc.task, keys, size, maxSampleBytes/int64(inputs), randomFor(0, tc.partition))}, nil
	})

	var d *dataset
	out := exchange(op, r, func(t *executor.Task, _ int) func(*T) int {
		bounds := shippedList[K](t, d, 0)
		return func(record *T) int {
			partition, _ := slices.BinarySearchFunc(bounds, *o.key(record), o.compare)
			return partition
		}
	})
	d = &out.node.dataset
	d.lay = func(a *action) (layout, error) {
		l := layout{partitions: ranges(r.node.layout().partitions), partitioner: fmt.Sprint("range ", d.id), shuffled: true}
		var sampled []sample[K]
		if l.partitions > 1 {
			var err error
			if sampled, err = gather(a, samples, nil, -1); err != nil {
				return l, err
			}
		}
		return onDriverSafely(a, func() (layout, error) {
			return l, ship(d, 1, func(int) []K { return rangeBounds(sampled, l.partitions, o.compare) })
		})
	}
	return out
}

// rangeBounds returns the last key of each range but the last. Each range aims at
// an equal share of what is left, so a very common key spoils only its own.
func rangeBounds[K any](samples []sample[K], ranges int, compare func(a, b K) int) (bounds []K) {
	var keys []Pair[K, float64]
	var left, filled float64
	for _, s := range samples {
		for _, key := range s.Records {
			keys = append(keys, KV(key, float64(s.Seen)/float64(len(s.Records))))
		}
		left += float64(s.Seen)
	}
	slices.SortFunc(keys, func(a, b Pair[K, float64]) int { return compare(a.Key, b.Key) })
	for i := 0; i < len(keys) && len(bounds) < ranges-1; {
		first, weight := i, keys[i].Value
		for i++; i < len(keys) && compare(keys[i].Key, keys[first].Key) == 0; i++ {
			weight += keys[i].Value
		}
		if filled > 0 && filled+weight/2 > left/float64(ranges-len(bounds)) {
			bounds, left, filled = append(bounds, keys[first-1].Key), left-filled, 0
		}
		filled += weight
	}
	return bounds
}
