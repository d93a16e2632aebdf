package rdd

import (
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
)

// combine is the step behind every aggregation by key. Map tasks combine what
// they can, and reducers merge that.
func combine[K comparable, V, C any](op string, r RDD[Pair[K, V]], a shuffle.Aggregator[K, V, C], opts []ShuffleOption) RDD[Pair[K, C]] {
	out, parent := derive[Pair[K, C]](op, r), r.node
	n := out.node
	n.require(a.Create != nil && a.Add != nil && a.Merge != nil, nilFunction)
	var err error
	a.Combined, err = shuffle.NewKeyed[K, C]()
	n.check(err)

	wanted := n.wantedPartitions(opts)
	n.lay = func(*action) (layout, error) { return meet(wanted, n.parents[0]).from(n.parents[0]), nil }
	n.writeShuffle = func(t *executor.Task) { shuffle.WriteCombined(t, a, entries(parent.iterate(t, t.Partition))) }
	n.compute = func(t *executor.Task, partition int) iter.Seq[Pair[K, C]] {
		if !t.Reads(n.shuffleID()) {
			return pairs(shuffle.Aggregate(t, a, entries(parent.iterate(t, partition))))
		}
		return pairs(shuffle.Aggregate(t, a.Merger(), shuffle.Read(t, a.Combined.Entry, n.shuffleID(), partition)))
	}
	return out
}

// CombineByKey folds the values of each key into a C. Within a partition, create
// gets a key's first value and add the others; merge then joins the results of
// the partitions, in order. All three may keep or change what they are given.
// A key may also get several results within a partition, if memory runs out or keys
// rarely repeat, and merge joins those too.
func CombineByKey[K comparable, V, C any](r RDD[Pair[K, V]], create func(V) C, add func(C, V) C, merge func(C, C) C, opts ...ShuffleOption) RDD[Pair[K, C]] {
	return combine("CombineByKey", r, shuffle.Aggregator[K, V, C]{Create: create, Add: add, Merge: merge, Copy: shuffle.Copier[V]()}, opts)
}

// ReduceByKey merges the values of each key with f, which must be associative.
// It may change its first argument and return that.
func ReduceByKey[K comparable, V any](r RDD[Pair[K, V]], f func(V, V) V, opts ...ShuffleOption) RDD[Pair[K, V]] {
	return combine("ReduceByKey", r, shuffle.Aggregator[K, V, V]{Create: identity[V], Add: f, Merge: f, Copy: shuffle.Copier[V]()}, opts)
}

// FoldByKey is ReduceByKey starting from zero, which must change nothing when
// folded in. Each key gets its own copy of it.
func FoldByKey[K comparable, V any](r RDD[Pair[K, V]], zero V, f func(V, V) V, opts ...ShuffleOption) RDD[Pair[K, V]] {
	return aggregateByKey("FoldByKey", r, zero, f, f, opts)
}

// AggregateByKey adds the values of each key to its own copy of zero, and merges
// the results of the partitions. Both functions may change their first argument.
func AggregateByKey[K comparable, V, C any](r RDD[Pair[K, V]], zero C, add func(C, V) C, merge func(C, C) C, opts ...ShuffleOption) RDD[Pair[K, C]] {
	return aggregateByKey("AggregateByKey", r, zero, add, merge, opts)
}

func aggregateByKey[K comparable, V, C any](op string, r RDD[Pair[K, V]], zero C, add func(C, V) C, merge func(C, C) C, opts []ShuffleOption) RDD[Pair[K, C]] {
	newZero, err := copiesOf(zero)
	create := func(v V) C { return add(newZero(), v) }
	out := combine(op, r, shuffle.Aggregator[K, V, C]{Create: create, Add: add, Merge: merge, Copy: shuffle.Copier[V]()}, opts)
	out.node.check(err)
	return out
}

// copiesOf returns a source of values that equal v and share nothing.
func copiesOf[T any](v T) (func() T, error) {
	c, err := codec.For[T]()
	if err != nil || !c.Mutable() {
		return func() T { return v }, err
	}
	encoded, err := codec.Marshal(v)
	return func() T {
		copied, err := codec.Unmarshal[T](encoded)
		if err != nil {
			panic(err)
		}
		return copied
	}, err
}

func identity[T any](v T) T { return v }

// Distinct keeps one of each set of equal records.
func Distinct[T comparable](r RDD[T], opts ...ShuffleOption) RDD[T] {
	return keysAs("Distinct", distinctKeys("Distinct", r, opts))
}

type nothing = struct{}

func either(nothing, nothing) nothing { return nothing{} }

func asKeys[T any](op string, r RDD[T]) RDD[Pair[T, nothing]] {
	return mapAs(op, r, func(record T) Pair[T, nothing] { return Pair[T, nothing]{Key: record} })
}

func distinctKeys[T comparable](op string, r RDD[T], opts []ShuffleOption) RDD[Pair[T, nothing]] {
	return combine(op, asKeys(op, r), shuffle.Aggregator[T, nothing, nothing]{Create: identity[nothing], Add: either, Merge: either}, opts)
}

// group is the step behind operations that see all values of a key together.
// It calls each with a key's number, and stops when that returns false.
func group[K comparable, V, U any](op string, r RDD[Pair[K, V]], opts []ShuffleOption, each func(tc *TaskContext, g *shuffle.Groups[K, V], i int, emit func(U) bool) error) RDD[U] {
	in := byKey(op, r, opts)
	out := derive[U](op, in)
	out.node.compute = withContext(&out.node.dataset, func(tc *TaskContext, emit func(U) bool) (err error) {
		shuffle.Group(tc.task, in.keyed, in.read(tc.task, tc.partition), func(g *shuffle.Groups[K, V]) bool {
			for i := range g.InOrder() {
				tc.task.Poll()
				if err = each(tc, g, i, emit); err != nil || tc.stopped {
					break
				}
			}
			return err == nil && !tc.stopped
		})
		return err
	})
	return out
}

// GroupByKey gathers the values of each key, in the order of the input. Those of
// one key must fit in memory: see MapGroups, and prefer ReduceByKey.
func GroupByKey[K comparable, V any](r RDD[Pair[K, V]], opts ...ShuffleOption) RDD[Pair[K, []V]] {
	return group("GroupByKey", r, opts, func(_ *TaskContext, g *shuffle.Groups[K, V], i int, emit func(Pair[K, []V]) bool) error {
		emit(KV(g.Key(i), g.Slice(i)))
		return nil
	}).keepingKeys()
}

// MapGroups calls f with each key and its values, which stream from disk if they
// do not fit in memory. During the call, f may range over them more than once.
func MapGroups[K comparable, V, U any](r RDD[Pair[K, V]], f func(tc *TaskContext, key K, values iter.Seq[V], emit func(U) bool) error, opts ...ShuffleOption) RDD[U] {
	out := group("MapGroups", r, opts, func(tc *TaskContext, g *shuffle.Groups[K, V], i int, emit func(U) bool) error {
		return f(tc, g.Key(i), func(yield func(V) bool) { g.Each(i, yield) }, emit)
	})
	out.node.require(f != nil, nilFunction)
	return out
}
