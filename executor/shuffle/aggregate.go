package shuffle

import (
	"iter"
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/keyhash"
	"github.com/vonk/vonk/executor/task"
)

// Aggregator folds the values V of each key into a C.
type Aggregator[K comparable, V, C any] struct {
	// Combined describes the results.
	Combined Keyed[K, C]
	// Create is given a key's first value, and Add the others.
	Create func(V) C
	Add    func(C, V) C
	// Merge joins two results, of which the first came from earlier values.
	Merge func(C, C) C
	// Copy, if set, makes a value safe to keep or change. Values that cannot be
	// changed, or that no other code has seen, need no copy.
	Copy func(*codec.Arena, *V)

	// fresh says that the values come straight from a block.
	fresh bool
}

// Copier returns an Aggregator's Copy for values that other code may have seen, such
// as cached records. It is nil if a V cannot be changed.
func Copier[V any]() func(*codec.Arena, *V) {
	clone := copierOf(reflect.TypeFor[V]())
	return *(*func(*codec.Arena, *V))(unsafe.Pointer(&clone)) // both kinds of function take two pointers
}

func copierOf(t reflect.Type) func(*codec.Arena, *untyped) {
	if c, err := codec.ForType(t, nil); err == nil && c.Mutable() {
		return c.Clone
	}
	return nil
}

// Merger returns the aggregator that merges a's results, as they are read from a block.
func (a Aggregator[K, V, C]) Merger() Aggregator[K, C, C] {
	return Aggregator[K, C, C]{Combined: a.Combined, Create: identity[C], Add: a.Merge, Merge: a.Merge, fresh: true}
}

func identity[T any](value T) T { return value }

// WriteCombined writes the task's map output, with the values of each key combined
// for as long as keys repeat. A key may have several entries, in the order of the input.
//
//go:noinline
func WriteCombined[K comparable, V, C any](t *executor.Task, a Aggregator[K, V, C], input iter.Seq[Entry[K, V]]) {
	writeCombined(t, untypedAggregator(&a), feeder(input))
}

// Aggregate returns one entry for each key of input. What does not fit in
// memory is divided by hash on disk, and each part is then merged by itself.
//
//go:noinline
func Aggregate[K comparable, V, C any](t *executor.Task, a Aggregator[K, V, C], input iter.Seq[Entry[K, V]]) iter.Seq[Entry[K, C]] {
	return aggregated[Entry[K, C]](t, untypedAggregator(&a), feeder(input))
}

// MergeCombined is Aggregate for a reducer, over what the map tasks have written with WriteCombined.
//
//go:noinline
func MergeCombined[K comparable, V, C any](t *executor.Task, a Aggregator[K, V, C], id task.ShuffleID, partition int) iter.Seq[Entry[K, C]] {
	return aggregated[Entry[K, C]](t, untypedAggregator(&a).merger(), shuffleFeeder(t, id, partition))
}

//go:noinline
func aggregated[E any](t *executor.Task, a aggregator, feed func(*combiner)) iter.Seq[E] {
	return func(yield func(E) bool) {
		aggregate(t, a, feed, 0, func(entries keyhash.Column, numbers []int32) bool {
			for _, n := range numbers {
				if t.Poll(); !yield(*(*E)(entries.At(int(n)))) {
					return false
				}
			}
			return true
		})
	}
}

//go:noinline
func untypedAggregator[K comparable, V, C any](a *Aggregator[K, V, C]) aggregator {
	return aggregator{
		input: codec.TypeOf[Entry[K, V]](), combined: a.Combined.untyped, fold: folder(a.Create, a.Add), merge: folder(identity[C], a.Merge),
		copy: *(*func(*codec.Arena, *untyped))(unsafe.Pointer(&a.Copy)), fresh: a.fresh,
	}
}

//go:noinline
func folder[V, C any](create func(V) C, add func(C, V) C) foldFunc {
	return func(results, values keyhash.Column, targets []int32) {
		for i, target := range targets {
			if target >= 0 {
				result := (*C)(results.At(int(target)))
				*result = add(*result, *(*V)(values.At(i)))
			} else if target != noTarget {
				*(*C)(results.At(int(^target))) = create(*(*V)(values.At(i)))
			}
		}
	}
}

// feeder returns a function that gives all of input to a combiner.
//
//go:noinline
func feeder[E any](input iter.Seq[E]) func(*combiner) {
	return func(c *combiner) {
		batch := unsafe.Slice((*E)(c.batch.first), batchSize)
		input(func(entry E) bool {
			batch[c.batch.len] = entry
			c.countKey(unsafe.Pointer(&batch[c.batch.len]))
			if c.batch.len++; c.measuresBatch || c.batch.len == c.batchLimit || c.keysAreLarge() {
				c.afterAdd()
			}
			return true
		})
	}
}
