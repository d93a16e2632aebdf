package shuffle

import (
	"slices"

	"github.com/vonk/vonk/executor"
)

// Combiner aggregates records that its caller adds one by one. It hands over what it has
// whenever memory runs out.
type Combiner[K comparable, V, C any] struct{ combiner *combiner[K, V, C] }

// NewCombiner returns an empty combiner.
func NewCombiner[K comparable, V, C any](t *executor.Task, a Aggregator[K, V, C], overflow func([]Entry[K, C])) *Combiner[K, V, C] {
	return &Combiner[K, V, C]{newCombiner(t, a, func(entries []Entry[K, C], _ []uint64) { overflow(entries) })}
}

// Add takes a record.
func (c *Combiner[K, V, C]) Add(key K, value V) { c.combiner.add(Entry[K, V]{key, value}) }

// Finish has use take what is still in memory, and then frees that.
func (c *Combiner[K, V, C]) Finish(use func([]Entry[K, C])) {
	c.combiner.drain()
	use(c.combiner.array.take(slices.Grow(c.combiner.table.entries, c.combiner.array.len)))
	c.combiner.clear()
}
