package shuffle

import (
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/memory"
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
	// changed, or that nobody else has seen, need none.
	Copy func(*codec.Arena, *V)

	fresh bool
}

// Copier returns an Aggregator's Copy for values that others may have seen, such
// as cached records. It is nil if a V cannot be changed.
func Copier[V any]() func(*codec.Arena, *V) {
	if c, err := codec.For[V](); err == nil && c.Mutable() {
		return c.Clone
	}
	return nil
}

// Merger returns the aggregator of this one's results, as read from a block.
func (a Aggregator[K, V, C]) Merger() Aggregator[K, C, C] {
	return Aggregator[K, C, C]{Combined: a.Combined, Create: func(c C) C { return c }, Add: a.Merge, Merge: a.Merge, fresh: true}
}

// WriteCombined writes the task's map output, with the values of each key combined
// for as long as keys repeat. A key may have several entries, in the order of the input.
func WriteCombined[K comparable, V, C any](t *executor.Task, a Aggregator[K, V, C], input iter.Seq[Entry[K, V]]) {
	WriteMapOutput(t, a.Combined.Entry, func(w *Writer[Entry[K, C]]) {
		c := newCombiner(t, a, func(entries []Entry[K, C], hashes []uint64) {
			for i, hash := range hashes {
				w.Write(PartitionOf(hash, w.Segments()), &entries[i])
			}
		})
		c.repeats = new(repeatMeter)
		c.addAll(input)
		c.flush()
	})
}

// Aggregate returns one entry for each key of input. What does not fit in
// memory is divided by hash on disk, and each part is then merged by itself.
func Aggregate[K comparable, V, C any](t *executor.Task, a Aggregator[K, V, C], input iter.Seq[Entry[K, V]]) iter.Seq[Entry[K, C]] {
	return func(yield func(Entry[K, C]) bool) { aggregate(t, a, input, 0, yield) }
}

func aggregate[K comparable, V, C any](t *executor.Task, a Aggregator[K, V, C], input iter.Seq[Entry[K, V]], depth int, yield func(Entry[K, C]) bool) bool {
	spill := newHashSpill(t, a.Combined, depth)
	defer spill.remove()
	c := newCombiner(t, a, spill.addAll)
	if depth == maxSpillDepth {
		c.reserved = memory.Unlimited()
	}
	if c.addAll(input); !spill.used() {
		defer c.reserved.Release()
		return c.each(yield)
	}
	c.flush()
	for part := range spillParts {
		if !aggregate(t, a.Merger(), spill.read(part), depth+1, yield) {
			return false
		}
	}
	return true
}
