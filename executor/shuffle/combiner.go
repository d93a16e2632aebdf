package shuffle

import (
	"math"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/keyhash"
	"github.com/vonk/vonk/executor/memory"
)

// overflowFunc takes a batch of entries, with the hashes of their keys.
type overflowFunc func(entries keyhash.Column, hashes []uint64)

// combiner aggregates in memory, and passes all its entries to overflow whenever memory runs out.
type combiner struct {
	// batch holds the records that wait to be looked up together. It is drained when it has
	// batchLimit records, which is at most maxBatch.
	batch                slice
	batchLimit, maxBatch int
	// measuresBatch says that values may be large, so a batch also ends by its bytes.
	measuresBatch bool
	// bufferedAtDrain is what buffered returned when the batch was last drained.
	bufferedAtDrain int64
	// keyStrings locates the strings of a key, and keyBytes sums their lengths in the batch. A key also
	// keeps its read buffer alive, so the batch ends when keyBytes and the task's Buffered pass keyLimit.
	keyStrings         []uintptr
	keyBytes, keyLimit int64
	// valueOffset locates the value in a record of the batch.
	valueOffset uintptr

	task       *executor.Task
	aggregator aggregator
	overflow   overflowFunc
	reserved   *memory.Reservation
	table      table
	// dense takes over integer keys that lie close together. The combiner tries that when the
	// table has more than tryDenseAt keys.
	dense      denseArray
	tryDenseAt int
	values     valueMeter
	copies     codec.Arena

	// repeats is set only in a map task, which stops combining while keys do not repeat. It then
	// appends each record to the table without a lookup, and uncombined counts those entries.
	repeats    *repeatMeter
	uncombined int

	hashes  [batchSize]uint64
	targets [batchSize]int32
}

func newCombiner(t *executor.Task, a aggregator, overflow overflowFunc) *combiner {
	value := a.input.Reflect.Field(1)
	c := &combiner{task: t, aggregator: a, overflow: overflow, reserved: t.Memory.Reserve(), maxBatch: batchSize, valueOffset: value.Offset}
	switch values, err := codec.ForType(value.Type, nil); {
	case a.copy != nil || a.fresh:
	case err != nil || values.Mutable():
		c.maxBatch = 1 // a value that is not copied may be reused for the next record
	case !values.Flat():
		c.aggregator.copy = values.Clone // copying the strings also measures them
	}
	c.batch = newSlice(a.input.Reflect, 0)
	c.batch.reserve(batchSize)
	c.batchLimit, c.measuresBatch = c.maxBatch, c.aggregator.copy != nil || a.fresh && !a.combined.value.codec.Flat()
	c.keyStrings = a.combined.hasher.StringOffsets()
	c.resetKeyLimit()
	c.table, c.values = newTable(a.combined, a.combined.entry.Reflect), valueMeter{buffered: c.buffered()}
	return c
}

// add takes one record. It always returns true, so that it can consume a sequence.
func (c *combiner) add(entry *untyped) bool {
	c.aggregator.input.Assign(c.batch.at(c.batch.extend(1)), entry)
	c.countKey(unsafe.Pointer(entry))
	c.afterAdd()
	return true
}

func (c *combiner) countKey(entry unsafe.Pointer) {
	for _, offset := range c.keyStrings {
		c.keyBytes += int64(len(*(*string)(unsafe.Add(entry, offset))))
	}
}

func (c *combiner) keysAreLarge() bool { return c.keyBytes+c.task.Buffered > c.keyLimit }

// minKeyLimit keeps a small share from cutting batches of ordinary keys short.
const minKeyLimit = 1 << 20

func (c *combiner) resetKeyLimit() {
	if c.keyBytes, c.keyLimit = 0, math.MaxInt64; len(c.keyStrings) > 0 {
		c.keyLimit = c.task.Buffered + max(c.task.Memory.Share()/8, minKeyLimit)
	}
}

// afterAdd copies the batch's latest value if need be, and drains a batch that is full.
func (c *combiner) afterAdd() {
	if c.aggregator.copy != nil {
		c.aggregator.copy(&c.copies, fieldAt(c.batch.at(c.batch.len-1), c.valueOffset))
	}
	if n := c.batch.len; c.keysAreLarge() || c.measuresBatch && c.buffered()-c.bufferedAtDrain > c.task.Memory.Share()/8 {
		c.drain()
		c.batch.zero(0, n)
		c.makeRoom()
	} else if n == c.batchLimit {
		c.drain()
		c.makeRoom()
	}
}

// drain folds the batch into the dense array and the table.
func (c *combiner) drain() {
	batch := c.batch.column()
	c.batch.len, c.bufferedAtDrain = 0, c.buffered()
	c.resetKeyLimit()
	c.values.records += int64(batch.Len)
	c.task.Check(executor.Hopeless(c.copies.Err))
	if c.dense.width > 0 {
		batch = c.foldIntoDense(batch)
	}
	keysBefore, meter := c.table.entries.len, c.repeats
	if meter != nil && meter.givenUp {
		c.appendUncombined(batch)
	} else {
		c.foldIntoTable(c.aggregator.fold, batch, c.valueOffset)
	}
	if c.task.Check(executor.Hopeless(c.table.keys.Err)); meter == nil {
		c.tryDense()
		return
	}
	if c.table.entries.len > keysBefore {
		meter.note(c.aggregator.combined.hasher.QuickHashAll(c.table.entries.column().Slice(keysBefore, batchSize), c.hashes[:]))
	}
	if meter.count(batch.Len); !meter.givenUp {
		c.combineAppended()
		c.tryDense()
	}
	c.batchLimit = min(c.maxBatch, meter.left())
}

func (c *combiner) foldIntoTable(fold foldFunc, batch keyhash.Column, valueOffset uintptr) {
	targets, added := c.table.addAll(batch)
	for _, i := range added {
		targets[i] = ^targets[i]
	}
	fold(c.results(), fields(batch, valueOffset), targets)
}

// results returns the value of each of the table's entries.
func (c *combiner) results() keyhash.Column {
	return fields(c.table.entries.column(), c.aggregator.combined.valueOffset)
}

// foldIntoDense takes the records that are in the dense array's range, and returns the others.
func (c *combiner) foldIntoDense(batch keyhash.Column) (others keyhash.Column) {
	targets := c.targets[:batch.Len]
	outside := c.dense.place(batch, targets)
	c.aggregator.fold(c.dense.values.column(), fields(batch, c.valueOffset), targets)
	others = batch
	others.Len = 0
	for i := 0; others.Len < outside; i++ {
		if targets[i] == noTarget {
			c.aggregator.input.Assign(recordAt(batch, others.Len), recordAt(batch, i))
			others.Len++
		}
	}
	return others
}

// tryDense moves the table's entries to the dense array, if their keys are close enough together.
// That changes the order of a map output, so it needs batches that end at fixed records.
func (c *combiner) tryDense() {
	keys, combined := c.table.entries.len, c.aggregator.combined
	if keys <= c.tryDenseAt || c.measuresBatch || !combined.hasher.IsWord() || !combined.value.codec.Flat() {
		return
	}
	fits := func(bytes int64) bool { return c.reserved.Fit(c.table.size() + c.dense.size() + bytes) }
	if c.tryDenseAt = 2 * keys; c.dense.absorb(combined, c.table.entries.column(), fits) {
		c.table.clear()
		c.tryDenseAt = 0
	}
}

// appendUncombined gives each record an entry of its own, which needs no lookup.
func (c *combiner) appendUncombined(batch keyhash.Column) {
	first, targets := c.table.entries.extend(batch.Len), c.targets[:batch.Len]
	for i := range targets {
		c.table.setKey(first+i, recordAt(batch, i))
		targets[i] = ^int32(first + i)
	}
	c.aggregator.fold(c.results(), fields(batch, c.valueOffset), targets)
	c.uncombined += batch.Len
}

// combineAppended merges the entries that were only appended. So keys that turn out to repeat
// are written once, as if combining had never stopped.
func (c *combiner) combineAppended() {
	if c.uncombined == 0 {
		return
	}
	entries, combined := &c.table.entries, c.aggregator.combined
	next, end := entries.len-c.uncombined, entries.len
	entries.len, c.uncombined = next, 0
	// The table grows back over the appended entries, so each batch is copied out first.
	for batch := newSlice(combined.entry.Reflect, batchSize); next < end; next += batch.len {
		batch.len = min(batchSize, end-next)
		for i := range batch.len {
			combined.entry.Assign(batch.at(i), entries.at(next+i))
		}
		c.foldIntoTable(c.aggregator.merge, batch.column(), combined.valueOffset)
	}
	entries.zero(entries.len, end)
}

// allEntries moves the dense array's entries to the end of the table's, and returns them all.
// No record may be added afterwards, until clear is called.
func (c *combiner) allEntries() keyhash.Column {
	c.table.entries.reserve(c.table.entries.len + c.dense.len)
	c.dense.moveTo(&c.table.entries)
	return c.table.entries.column()
}

// flush passes all entries to overflow, and frees their memory.
func (c *combiner) flush() {
	c.passToOverflow(c.table.entries.column())
	if c.dense.len > 0 {
		for batch := newSlice(c.aggregator.combined.entry.Reflect, batchSize); c.dense.len > 0; {
			batch.len = 0
			c.dense.moveTo(&batch)
			c.passToOverflow(batch.column())
		}
	}
	c.clear()
}

func (c *combiner) passToOverflow(entries keyhash.Column) {
	for from := 0; from < entries.Len; from += batchSize {
		batch := entries.Slice(from, batchSize)
		c.overflow(batch, c.aggregator.combined.hasher.HashAll(batch, c.hashes[:]))
	}
}

func (c *combiner) clear() {
	c.table.clear()
	c.dense, c.tryDenseAt, c.uncombined = denseArray{}, 0, 0
	c.values = valueMeter{buffered: c.buffered()}
	c.reserved.Release()
}

// buffered is a running total of the bytes that values could be pointing into.
func (c *combiner) buffered() int64 { return c.task.Buffered + int64(c.copies.Size()) }

// makeRoom reserves memory for what the combiner holds, and flushes if that is refused.
func (c *combiner) makeRoom() {
	size := c.table.size() + c.dense.size()
	if !c.aggregator.combined.value.codec.Flat() {
		if c.values.isDue() || !c.reserved.Fit(size+c.values.estimate(c.buffered())) && c.values.mayOverestimate(c.buffered()) {
			c.compact()
		}
		size += c.values.estimate(c.buffered())
	}
	// One key's value has to fit in the end, so spilling it alone would gain nothing.
	if keys := c.table.entries.len + c.dense.len; keys >= maxKeys || !c.reserved.Fit(size) && keys > 1 {
		c.flush()
	}
}

// compact copies every value. That measures the values, and frees the read buffers that
// they pointed into.
func (c *combiner) compact() {
	var arena codec.Arena
	for i, results := 0, c.results(); i < results.Len; i++ {
		c.aggregator.combined.value.codec.Clone(&arena, recordAt(results, i))
	}
	c.task.Check(executor.Hopeless(arena.Err))
	c.values.measure(int64(arena.Size()), c.buffered())
}
