package rdd

import (
	"cmp"
	"iter"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
)

// byHash is the partitioner of every shuffle that is not told otherwise.
const byHash = "hash"

// ShuffleOption adjusts a transformation that moves records between partitions.
type ShuffleOption struct{ apply func(*shuffleOptions) }

type shuffleOptions struct {
	partitions        int
	given, descending bool
}

// Partitions sets the number of partitions of the result. By default it is that
// of an input which is already partitioned by key, or else that of the input with
// the most.
func Partitions(n int) ShuffleOption {
	return ShuffleOption{func(o *shuffleOptions) { o.partitions, o.given = n, true }}
}

// Descending reverses the order of a sort. Other transformations refuse it.
func Descending() ShuffleOption {
	return ShuffleOption{func(o *shuffleOptions) { o.descending = true }}
}

// wantedPartitions returns zero if the options leave that open.
func (d *dataset) wantedPartitions(opts []ShuffleOption) int {
	o := gatherOptions(opts)
	d.checkOptions(o)
	d.require(!o.descending, "Descending is only for sorts")
	return o.partitions
}

func gatherOptions(opts []ShuffleOption) (o shuffleOptions) {
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&o)
		}
	}
	return o
}

func (d *dataset) checkOptions(o shuffleOptions) {
	if o.given {
		d.checkCount(o.partitions, 1)
	}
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
// which have the same fields. The functions are therefore called in the same way, and
// a cast saves the call that an adapter would add for each record.
func entries[K, V any](pairs iter.Seq[Pair[K, V]]) iter.Seq[shuffle.Entry[K, V]] {
	_ = shuffle.Entry[K, V](Pair[K, V]{}) // compiles only while the fields are the same
	return *(*iter.Seq[shuffle.Entry[K, V]])(unsafe.Pointer(&pairs))
}

func pairs[K, V any](entries iter.Seq[shuffle.Entry[K, V]]) iter.Seq[Pair[K, V]] {
	return *(*iter.Seq[Pair[K, V]])(unsafe.Pointer(&entries))
}

// router returns, for one map task, the function that picks each record's partition.
type router[T any] func(t *executor.Task, partitions int) func(*T) int

// exchange is the step that moves records as they are. The caller sets lay, and
// if that finds them in place already, they are only passed on.
func exchange[T any](op string, r RDD[T], route router[T]) RDD[T] {
	out, parent := derive[T](op, r), r.node
	n := out.node
	c, err := codec.For[T]()
	n.check(err)
	n.writeShuffle = func(t *executor.Task) {
		shuffle.WriteMapOutput(t, c, func(w *shuffle.Writer[T]) {
			partitionOf, slot := route(t, w.Segments()), new(T)
			parent.iterate(t, t.Partition)(func(record T) bool {
				*slot = record
				w.Write(partitionOf(slot), slot)
				return true
			})
		})
	}
	n.compute = func(t *executor.Task, partition int) iter.Seq[T] {
		if !t.Reads(n.shuffleID()) {
			return parent.iterate(t, partition)
		}
		return shuffle.Read(t, c, n.shuffleID(), partition)
	}
	return out
}

// hashed is an input whose equal keys are in one partition.
type hashed[K comparable, V any] struct {
	RDD[Pair[K, V]]
	keyed shuffle.Keyed[K, V]
}

// byKey exchanges by hash, to the layout where r meets its peers.
func byKey[K comparable, V any](op string, r RDD[Pair[K, V]], opts []ShuffleOption, peers ...input) hashed[K, V] {
	keyed, err := shuffle.NewKeyed[K, V]()
	out := exchange(op, r, func(_ *executor.Task, partitions int) func(*Pair[K, V]) int {
		return func(p *Pair[K, V]) int { return shuffle.PartitionOf(keyed.Hash(&p.Key), partitions) }
	})
	n := out.node
	n.check(err)
	for _, peer := range peers {
		d, _ := peer.parts()
		n.peers = append(n.peers, d)
	}
	wanted := n.wantedPartitions(opts)
	n.lay = func(*action) (layout, error) { return meet(wanted, n.sources()...).from(n.parents[0]), nil }
	return hashed[K, V]{out, keyed}
}

func (h hashed[K, V]) read(t *executor.Task, partition int) shuffle.Input[shuffle.Entry[K, V]] {
	return shuffle.Input[shuffle.Entry[K, V]]{Records: entries(h.node.iterate(t, partition)), Fresh: t.Reads(h.node.shuffleID())}
}
