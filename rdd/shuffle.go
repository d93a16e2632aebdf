package rdd

import (
	"cmp"
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/shuffle"
)

// byHash is the partitioner of every shuffle that is not told otherwise.
const byHash = "hash"

// ShuffleOption adjusts a transformation that moves records between partitions.
type ShuffleOption struct{ apply func(*shuffleOptions) }

type shuffleOptions struct {
	partitions int
	given      bool
}

// Partitions sets the number of partitions of the result. By default it is that
// of an input which is already partitioned by key, or else that of the input with
// the most.
func Partitions(n int) ShuffleOption {
	return ShuffleOption{func(o *shuffleOptions) { o.partitions, o.given = n, true }}
}

// wantedPartitions returns zero if the options leave that open.
func (d *dataset) wantedPartitions(opts []ShuffleOption) int {
	var o shuffleOptions
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&o)
		}
	}
	if o.given {
		d.checkCount(o.partitions, 1)
	}
	return o.partitions
}

// meet returns a layout in which equal keys of all inputs are in one partition.
// It keeps what it can of theirs, so that they need not be shuffled.
func meet(wanted int, inputs ...*dataset) layout {
	first := inputs[0].layout()
	agreed, most, mostHashed := first.partitioner != "", 1, 0
	for _, input := range inputs {
		l := input.layout()
		agreed = agreed && l.sameAs(first)
		if most = max(most, l.partitions); l.partitioner == byHash {
			mostHashed = max(mostHashed, l.partitions)
		}
	}
	if agreed && cmp.Or(wanted, first.partitions) == first.partitions {
		return layout{partitions: first.partitions, partitioner: first.partitioner}
	}
	if 10*mostHashed < most { // too few to be worth keeping
		mostHashed = 0
	}
	return layout{partitions: cmp.Or(wanted, mostHashed, most), partitioner: byHash}
}

func (l layout) sameAs(other layout) bool {
	return l.partitioner == other.partitioner && l.partitions == other.partitions
}

// from returns the layout as reached from a parent: by a shuffle, unless the
// parent has it already.
func (l layout) from(parent *dataset) layout {
	l.shuffled = !l.sameAs(parent.layout())
	return l
}

// entries and pairs convert between this package's records and the engine's,
// which have the same fields.
func entries[K, V any](pairs iter.Seq[Pair[K, V]]) iter.Seq[shuffle.Entry[K, V]] {
	return func(yield func(shuffle.Entry[K, V]) bool) {
		pairs(func(p Pair[K, V]) bool { return yield(shuffle.Entry[K, V](p)) })
	}
}

func pairs[K, V any](entries iter.Seq[shuffle.Entry[K, V]]) iter.Seq[Pair[K, V]] {
	return func(yield func(Pair[K, V]) bool) {
		entries(func(e shuffle.Entry[K, V]) bool { return yield(Pair[K, V](e)) })
	}
}

// combine is the step behind every aggregation by key. Map tasks combine what
// they can, and reducers merge that.
func combine[K comparable, V, C any](op string, r RDD[Pair[K, V]], a shuffle.Aggregator[K, V, C], opts []ShuffleOption) RDD[Pair[K, C]] {
	out, parent := derive[Pair[K, C]](op, r), r.node
	n := out.node
	n.require(a.Create != nil && a.Add != nil && a.Merge != nil, nilFunction)
	var err error
	a.Combined, err = shuffle.NewKeyed[K, C]()
	n.check(err)
	a.Copy = shuffle.Copier[V]()

	wanted := n.wantedPartitions(opts)
	n.lay = func(*action) (layout, error) { return meet(wanted, n.parents[0]).from(n.parents[0]), nil }
	n.writeShuffle = func(t *executor.Task) {
		shuffle.WriteMapOutput(t, a.Combined.Entry, func(w *shuffle.Writer[shuffle.Entry[K, C]]) {
			write := func(combined []shuffle.Entry[K, C]) {
				for i := range combined {
					w.Write(shuffle.PartitionOf(a.Combined.Hash(&combined[i].Key), w.Segments()), &combined[i])
				}
			}
			combiner := shuffle.NewCombiner(t, a, write)
			parent.iterate(t, t.Partition)(func(p Pair[K, V]) bool {
				combiner.Add(p.Key, p.Value)
				return true
			})
			combiner.Finish(write)
		})
	}
	n.compute = func(t *executor.Task, partition int) iter.Seq[Pair[K, C]] {
		if !t.Reads(n.shuffleID()) {
			return pairs(shuffle.Aggregate(t, a, entries(parent.iterate(t, partition))))
		}
		return pairs(shuffle.Aggregate(t, a.Merger(), shuffle.Read(t, a.Combined.Entry, n.shuffleID(), partition)))
	}
	return out
}

// ReduceByKey merges the values of each key with f, which must be associative.
// It may change its first argument and return that.
func ReduceByKey[K comparable, V any](r RDD[Pair[K, V]], f func(V, V) V, opts ...ShuffleOption) RDD[Pair[K, V]] {
	return combine("ReduceByKey", r, shuffle.Aggregator[K, V, V]{Create: identity[V], Add: f, Merge: f}, opts)
}

func identity[T any](v T) T { return v }
