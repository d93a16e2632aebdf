package shuffle

import (
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/internal/keyhash"
)

// Combiner aggregates records that its caller adds one by one. It passes what it has to
// its overflow function whenever memory runs out.
type Combiner[K comparable, V, C any] struct {
	core   *combiner
	record Entry[K, V]
}

// NewCombiner returns an empty combiner.
func NewCombiner[K comparable, V, C any](t *executor.Task, a Aggregator[K, V, C], overflow func([]Entry[K, C])) *Combiner[K, V, C] {
	return &Combiner[K, V, C]{core: newCombiner(t, untypedAggregator(&a), func(entries keyhash.Column, _ []uint64) {
		overflow(unsafe.Slice((*Entry[K, C])(entries.First), entries.Len))
	})}
}

// Add takes a record.
func (c *Combiner[K, V, C]) Add(key K, value V) {
	c.record = Entry[K, V]{key, value}
	c.core.add(erase(&c.record))
}

// Finish gives use what is still in memory, and then frees that.
func (c *Combiner[K, V, C]) Finish(use func([]Entry[K, C])) {
	c.core.drain()
	entries := c.core.allEntries()
	use(unsafe.Slice((*Entry[K, C])(entries.First), entries.Len))
	c.core.clear()
}
