package shuffle

import (
	"iter"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/keyhash"
	"github.com/vonk/vonk/executor/memory"
)

// combiner aggregates in memory, and hands over what it has whenever memory
// runs out.
type combiner[K comparable, V, C any] struct {
	task       *executor.Task
	aggregator Aggregator[K, V, C]
	// overflow takes a batch of entries, with the hashes of their keys.
	overflow func([]Entry[K, C], []uint64)
	// repeats is nil unless the combiner may give up. It then only appends an entry for
	// each record to the table, and uncombined counts those.
	repeats    *repeatMeter
	uncombined int
	reserved   *memory.Reservation
	table      table[K, C]
	// array takes integer keys from the table, if it can. That is tried when the
	// table has more than tryArrayAt keys.
	array      array[K, C]
	tryArrayAt int
	values     valueMeter
	copies     codec.Arena

	// weighs says that values may be large, so a batch also ends by its bytes.
	weighs    bool
	drainedAt int64

	// The batch is drained when it has limit records, which is at most batchSize.
	waiting, limit, batchSize int
	batch                     [batchSize]Entry[K, V]
	hashes                    [batchSize]uint64
}

func newCombiner[K comparable, V, C any](t *executor.Task, a Aggregator[K, V, C], overflow func([]Entry[K, C], []uint64)) *combiner[K, V, C] {
	c := &combiner[K, V, C]{task: t, aggregator: a, overflow: overflow, reserved: t.Memory.Reserve(), batchSize: batchSize}
	switch values, err := codec.For[V](); {
	case a.Copy != nil || a.fresh:
	case err != nil || values.Mutable():
		c.batchSize = 1 // a value that is not copied may be reused for the next record
	case !values.Flat():
		c.aggregator.Copy = values.Clone // which is how the size of strings is known
	}
	c.limit, c.weighs = c.batchSize, c.aggregator.Copy != nil || a.fresh && !a.Combined.Value.Flat()
	c.table, c.values = newTable[K, C](a.Combined.Key, a.Combined.key), valueMeter{buffered: c.buffered()}
	return c
}

// addAll takes all records of input.
func (c *combiner[K, V, C]) addAll(input iter.Seq[Entry[K, V]]) {
	input(func(e Entry[K, V]) bool {
		c.batch[c.waiting] = e
		if c.waiting++; c.weighs && c.weighLast() || c.waiting == c.limit {
			c.drain()
			c.makeRoom()
		}
		return true
	})
	c.drain()
}

func (c *combiner[K, V, C]) add(e Entry[K, V]) {
	c.batch[c.waiting] = e
	if c.waiting++; c.weighs && c.weighLast() || c.waiting == c.limit {
		c.drain()
		c.makeRoom()
	}
}

// weighLast copies the latest value if need be, and reports whether the batch is too heavy.
func (c *combiner[K, V, C]) weighLast() bool {
	if c.aggregator.Copy != nil {
		c.aggregator.Copy(&c.copies, &c.batch[c.waiting-1].Value)
	}
	return c.buffered()-c.drainedAt > c.task.Memory.Share()/8
}

func (c *combiner[K, V, C]) drain() {
	batch := c.batch[:c.waiting]
	c.waiting, c.drainedAt = 0, c.buffered()
	c.values.records += int64(len(batch))
	c.task.Check(executor.Hopeless(c.copies.Err))
	if c.array.width > 0 {
		batch = combineInArray(&c.array, &c.aggregator, batch)
	}
	m := c.repeats
	var added []Entry[K, C]
	if m != nil && m.givenUp {
		added = c.appendUncombined(batch)
	} else {
		added = c.combine(batch)
	}
	if c.task.Check(executor.Hopeless(c.table.keys.Err)); m == nil {
		c.tryArray()
		return
	}
	m.note(c.aggregator.Combined.key.QuickHashAll(keyhash.ColumnOf(added), c.hashes[:]))
	if m.count(len(batch)); !m.givenUp {
		c.catchUp()
		c.tryArray()
	}
	c.limit = min(c.batchSize, m.left())
}

// tryArray moves the table's entries to the array, if they are close enough together.
// That changes the order of a map output, so it needs batches that end at fixed records.
func (c *combiner[K, V, C]) tryArray() {
	keys, combined := len(c.table.entries), &c.aggregator.Combined
	if keys <= c.tryArrayAt || c.weighs || !combined.key.IsWord() || !combined.Value.Flat() {
		return
	}
	fits := func(bytes int64) bool { return c.reserved.Fit(c.table.size() + c.array.size() + bytes) }
	if c.tryArrayAt = 2 * keys; c.array.absorb(c.table.entries, fits) {
		c.table.clear()
		c.tryArrayAt = 0
	}
}

// combine returns the entries of the keys that are new to the table.
func (c *combiner[K, V, C]) combine(batch []Entry[K, V]) []Entry[K, C] {
	old := len(c.table.entries)
	numbers := c.table.addAll(keyhash.ColumnOf(batch))
	entries, next, add := c.table.entries, int32(old), c.aggregator.Add
	for i, n := range numbers {
		if combined := &entries[n].Value; n != next {
			*combined = add(*combined, batch[i].Value)
		} else {
			*combined = c.aggregator.Create(batch[i].Value)
			next++
		}
	}
	return entries[old:]
}

// flush hands over all entries, and frees their memory.
func (c *combiner[K, V, C]) flush() {
	c.handOver(c.table.entries)
	for buffer := make([]Entry[K, C], 0, min(batchSize, c.array.len)); c.array.len > 0; {
		c.handOver(c.array.take(buffer))
	}
	c.clear()
}

func (c *combiner[K, V, C]) clear() {
	c.table.clear()
	c.array, c.tryArrayAt, c.uncombined = array[K, C]{}, 0, 0
	c.values = valueMeter{buffered: c.buffered()}
	c.reserved.Release()
}

func (c *combiner[K, V, C]) handOver(entries []Entry[K, C]) {
	for len(entries) > 0 {
		batch := entries[:min(batchSize, len(entries))]
		c.overflow(batch, c.aggregator.Combined.key.HashAll(keyhash.ColumnOf(batch), c.hashes[:]))
		entries = entries[len(batch):]
	}
}

// each yields the entries by rank, and reports whether it got to the end.
func (c *combiner[K, V, C]) each(yield func(Entry[K, C]) bool) bool {
	entries := c.array.take(slices.Grow(c.table.entries, c.array.len))
	for numbers := range inRankOrder(c.aggregator.Combined.key, keyhash.ColumnOf(entries)) {
		for _, n := range numbers {
			if c.task.Poll(); !yield(entries[n]) {
				return false
			}
		}
	}
	return true
}

func (c *combiner[K, V, C]) buffered() int64 { return c.task.Buffered + int64(c.copies.Size()) }

func (c *combiner[K, V, C]) makeRoom() {
	size := c.table.size() + c.array.size()
	if !c.aggregator.Combined.Value.Flat() {
		if c.values.due() || !c.reserved.Fit(size+c.values.estimate(c.buffered())) && c.values.vague(c.buffered()) {
			c.compact()
		}
		size += c.values.estimate(c.buffered())
	}
	// One key's value has to fit in the end, so spilling it alone would gain
	// nothing.
	if keys := len(c.table.entries) + c.array.len; keys >= maxKeys || !c.reserved.Fit(size) && keys > 1 {
		c.flush()
	}
}

// compact copies every value, which both measures it and lets go of the read
// buffers that it was cut from.
func (c *combiner[K, V, C]) compact() {
	var arena codec.Arena
	for i := range c.table.entries {
		c.aggregator.Combined.Value.Clone(&arena, &c.table.entries[i].Value)
	}
	c.task.Check(executor.Hopeless(arena.Err))
	c.values.measure(int64(arena.Size()), c.buffered())
}
