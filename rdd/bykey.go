package rdd

import (
	"iter"
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/steps"
)

// entries returns a dataset of pairs as package shuffle takes it. A Pair and a shuffle.Entry have
// the same fields, so a function of the one can be called with the other. The cast saves the call
// that an adapter would add for each record.
func entries[K, V any](d *lineage.Dataset, t *executor.Task, partition int) iter.Seq[shuffle.Entry[K, V]] {
	_ = shuffle.Entry[K, V](Pair[K, V]{}) // compiles only while the fields are the same
	pairs := lineage.Seq[Pair[K, V]](d, t, partition)
	return *(*iter.Seq[shuffle.Entry[K, V]])(unsafe.Pointer(&pairs))
}

// yieldEntries is the same cast, for a consumer of pairs.
func yieldEntries[K, V any](out records.Consumer) func(shuffle.Entry[K, V]) bool {
	yield := records.Typed[Pair[K, V]](out)
	return *(*func(shuffle.Entry[K, V]) bool)(unsafe.Pointer(&yield))
}

// combine is the step behind every aggregation by key. Map tasks combine what
// they can, and reducers merge the results.
//
//go:noinline
func combine[K comparable, V, C any](op string, in handle, a shuffle.Aggregator[K, V, C], opts []ShuffleOption) handle {
	var err error
	a.Combined, err = shuffle.NewKeyed[K, C]()
	h := steps.Combine(op, in, records.TypeOf[Pair[K, C]](), a.Create != nil && a.Add != nil && a.Merge != nil, err, shuffleOptions(opts))
	d := h.Dataset()
	d.WriteShuffle = func(t *executor.Task) { shuffle.WriteCombined(t, a, entries[K, V](d.Parents[0], t, t.Partition)) }
	d.Compute = func(t *executor.Task, partition int, out records.Consumer) {
		if t.Reads(d.ShuffleID()) {
			shuffle.MergeCombined(t, a, d.ShuffleID(), partition)(yieldEntries[K, C](out))
		} else {
			shuffle.Aggregate(t, a, entries[K, V](d.Parents[0], t, partition))(yieldEntries[K, C](out))
		}
	}
	return h
}

// CombineByKey folds the values of each key into a C. Within a partition, create
// gets a key's first value and add the others; merge then joins the results of
// the partitions, in order. All three may keep or change what they are given.
// A key may also get several results within a partition, if memory runs out or keys
// rarely repeat, and merge joins those too.
func CombineByKey[K comparable, V, C any](r RDD[Pair[K, V]], create func(V) C, add func(C, V) C, merge func(C, C) C, opts ...ShuffleOption) RDD[Pair[K, C]] {
	return RDD[Pair[K, C]]{h: combine("CombineByKey", r.h, shuffle.Aggregator[K, V, C]{Create: create, Add: add, Merge: merge, Copy: shuffle.Copier[V]()}, opts)}
}

// ReduceByKey merges the values of each key with f, which must be associative.
// It may change its first argument and return that.
func ReduceByKey[K comparable, V any](r RDD[Pair[K, V]], f func(V, V) V, opts ...ShuffleOption) RDD[Pair[K, V]] {
	return RDD[Pair[K, V]]{h: combine("ReduceByKey", r.h, shuffle.Aggregator[K, V, V]{Create: identity[V], Add: f, Merge: f, Copy: shuffle.Copier[V]()}, opts)}
}

// FoldByKey is ReduceByKey starting from zero, which must change nothing when
// folded in. Each key gets its own copy of it.
func FoldByKey[K comparable, V any](r RDD[Pair[K, V]], zero V, f func(V, V) V, opts ...ShuffleOption) RDD[Pair[K, V]] {
	return RDD[Pair[K, V]]{h: aggregateByKey[K]("FoldByKey", r.h, zero, f, f, opts)}
}

// AggregateByKey adds the values of each key to its own copy of zero, and merges
// the results of the partitions. Both functions may change their first argument.
func AggregateByKey[K comparable, V, C any](r RDD[Pair[K, V]], zero C, add func(C, V) C, merge func(C, C) C, opts ...ShuffleOption) RDD[Pair[K, C]] {
	return RDD[Pair[K, C]]{h: aggregateByKey[K]("AggregateByKey", r.h, zero, add, merge, opts)}
}

func aggregateByKey[K comparable, V, C any](op string, in handle, zero C, add func(C, V) C, merge func(C, C) C, opts []ShuffleOption) handle {
	newZero, err := copiesOf(zero)
	create := func(v V) C { return add(newZero(), v) }
	h := combine(op, in, shuffle.Aggregator[K, V, C]{Create: create, Add: add, Merge: merge, Copy: shuffle.Copier[V]()}, opts)
	h.Dataset().Check(err)
	return h
}

func identity[T any](v T) T { return v }

// Distinct keeps one record of each set of equal records.
func Distinct[T comparable](r RDD[T], opts ...ShuffleOption) RDD[T] {
	const op = "Distinct"
	keys := combine(op, asKeys[T](op, r.h), shuffle.Aggregator[T, nothing, nothing]{Create: identity[nothing], Add: mergeNothing, Merge: mergeNothing}, opts)
	return RDD[T]{h: mapAs(op, keys, keyOf[T, nothing])}
}

// nothing is the value of pairs in which only the key matters.
type nothing = struct{}

func mergeNothing(nothing, nothing) nothing { return nothing{} }

func asKeys[T any](op string, in handle) handle {
	return mapAs(op, in, func(record T) Pair[T, nothing] { return Pair[T, nothing]{Key: record} })
}

// keyedInput is a dataset of pairs in which equal keys are in one partition.
type keyedInput[K comparable, V any] struct {
	h     handle
	keyed shuffle.Keyed[K, V]
}

// byKey shuffles by hash, if need be, so that equal keys of in and of the peers meet.
//
//go:noinline
func byKey[K comparable, V any](op string, in handle, opts []ShuffleOption, peers ...handle) keyedInput[K, V] {
	keyed, err := shuffle.NewKeyed[K, V]()
	return keyedInput[K, V]{steps.ByKey(op, in, reflect.TypeFor[K](), err, shuffleOptions(opts), peers...), keyed}
}

//go:noinline
func readKeyed[K comparable, V any](t *executor.Task, in keyedInput[K, V], partition int) shuffle.Input[shuffle.Entry[K, V]] {
	d := in.h.Dataset()
	return shuffle.Input[shuffle.Entry[K, V]]{Records: entries[K, V](d, t, partition), Fresh: t.Reads(d.ShuffleID())}
}

// group is the step behind operations that see all values of a key together.
// It calls each with the number of every key.
//
//go:noinline
func group[K comparable, V, U any](op string, h handle, opts []ShuffleOption, each func(tc *TaskContext, g *shuffle.Groups[K, V], i int, emit func(U) bool) error) handle {
	in := byKey[K, V](op, h, opts)
	return deriveWithContext(op, in.h, records.TypeOf[U](), true, func(tc *TaskContext, out records.Consumer) (err error) {
		t, emit := tc.step.Task, emitter[U](tc, out)
		shuffle.Group(t, in.keyed, readKeyed(t, in, tc.Partition()), func(g *shuffle.Groups[K, V]) bool {
			g.InOrder()(func(i int, _ uint64) bool {
				t.Poll()
				err = each(tc, g, i, emit)
				return err == nil && !tc.step.Stopped
			})
			return err == nil && !tc.step.Stopped
		})
		return err
	})
}

// GroupByKey gathers the values of each key, in the order of the input. The values of
// one key must fit in memory: see MapGroups, and prefer ReduceByKey.
func GroupByKey[K comparable, V any](r RDD[Pair[K, V]], opts ...ShuffleOption) RDD[Pair[K, []V]] {
	return RDD[Pair[K, []V]]{h: group("GroupByKey", r.h, opts, func(_ *TaskContext, g *shuffle.Groups[K, V], i int, emit func(Pair[K, []V]) bool) error {
		emit(KV(g.Key(i), g.Slice(i)))
		return nil
	}).KeepingKeys()}
}

// MapGroups calls f with each key and its values, which stream from disk if they
// do not fit in memory. During the call, f may range over them more than once.
func MapGroups[K comparable, V, U any](r RDD[Pair[K, V]], f func(tc *TaskContext, key K, values iter.Seq[V], emit func(U) bool) error, opts ...ShuffleOption) RDD[U] {
	h := group("MapGroups", r.h, opts, func(tc *TaskContext, g *shuffle.Groups[K, V], i int, emit func(U) bool) error {
		return f(tc, g.Key(i), func(yield func(V) bool) { g.Each(i, yield) }, emit)
	})
	h.Dataset().RequireFunction(f != nil)
	return RDD[U]{h: h}
}
