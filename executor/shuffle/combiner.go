package shuffle

import (
	"cmp"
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

// Combiner aggregates in memory, and hands over what it has whenever memory
// runs out.
type Combiner[K comparable, V, C any] struct {
	task       *executor.Task
	aggregator Aggregator[K, V, C]
	overflow   func([]Entry[K, C])
	reserved   *memory.Reservation
	table      table[K, C]
	values     valueMeter
	copies     codec.Arena

	// weighs says that values may be large, so a batch also ends by its bytes.
	weighs    bool
	drainedAt int64

	waiting, batchSize int
	batch              [batchSize]Entry[K, V]
	hashes             [batchSize]uint64
	found              [batchSize]int32
}

// NewCombiner returns an empty combiner.
func NewCombiner[K comparable, V, C any](t *executor.Task, a Aggregator[K, V, C], overflow func([]Entry[K, C])) *Combiner[K, V, C] {
	c := &Combiner[K, V, C]{task: t, aggregator: a, overflow: overflow, reserved: t.Memory.Reserve(), batchSize: batchSize}
	switch values, err := codec.For[V](); {
	case a.Copy != nil || a.fresh:
	case err != nil || values.Mutable():
		c.batchSize = 1 // a value that is not copied may be reused for the next record
	case !values.Flat():
		c.aggregator.Copy = values.Clone // which is how the size of strings is known
	}
	c.weighs = c.aggregator.Copy != nil || a.fresh && !a.Combined.Value.Flat()
	c.reset()
	return c
}

func (c *Combiner[K, V, C]) reset() {
	c.table, c.values = newTable[K, C](c.aggregator.Combined.Key, c.aggregator.Combined.hashMany), valueMeter{buffered: c.buffered()}
	c.reserved.Release()
}

// Add takes a record.
func (c *Combiner[K, V, C]) Add(key K, value V) {
	e := &c.batch[c.waiting]
	if e.Key, e.Value = key, value; c.aggregator.Copy != nil {
		c.aggregator.Copy(&c.copies, &e.Value)
	}
	if c.waiting++; c.waiting == c.batchSize || c.weighs && c.buffered()-c.drainedAt > c.task.Memory.Share()/8 {
		c.drain()
		c.makeRoom()
	}
}

func (c *Combiner[K, V, C]) drain() {
	a, t := &c.aggregator, &c.table
	batch := c.batch[:c.waiting]
	c.values.records += int64(c.waiting)
	c.waiting, c.drainedAt = 0, c.buffered()
	hashes := hashAll(t, batch, c.hashes[:])
	findAll(t, hashes, batch, c.found[:len(batch)])
	for i := range batch {
		e, at := &batch[i], int(c.found[i])
		if at < 0 {
			at = t.find(hashes[i], &e.Key)
		}
		if at >= 0 {
			combined := &t.entries[at].Value
			*combined = a.Add(*combined, e.Value)
		} else {
			at = t.add(hashes[i], &e.Key)
			t.entries[at].Value = a.Create(e.Value)
		}
	}
	c.task.Check(executor.Hopeless(cmp.Or(t.keys.Err, c.copies.Err)))
}

func (c *Combiner[K, V, C]) buffered() int64 { return c.task.Buffered + int64(c.copies.Size()) }

func (c *Combiner[K, V, C]) makeRoom() {
	size := c.table.size()
	if !c.aggregator.Combined.Value.Flat() {
		if c.values.due() || !c.reserved.Fit(size+c.values.estimate(c.buffered())) && c.values.vague(c.buffered()) {
			c.compact()
		}
		size += c.values.estimate(c.buffered())
	}
	// One key's value has to fit in the end, so spilling it alone would gain
	// nothing.
	if keys := len(c.table.entries); keys >= maxKeys || !c.reserved.Fit(size) && keys > 1 {
		c.overflow(c.table.entries)
		c.reset()
	}
}

// compact copies every value, which both measures it and lets go of the read
// buffers that it was cut from.
func (c *Combiner[K, V, C]) compact() {
	var arena codec.Arena
	for i := range c.table.entries {
		c.aggregator.Combined.Value.Clone(&arena, &c.table.entries[i].Value)
	}
	c.task.Check(executor.Hopeless(arena.Err))
	c.values.measure(int64(arena.Size()), c.buffered())
}

// Finish has use take what is still in memory, and then frees that.
func (c *Combiner[K, V, C]) Finish(use func([]Entry[K, C])) {
	c.drain()
	use(c.table.entries)
	c.reset()
}

// valueMeter estimates what the user's combined values point to. They are
// measured each time the input has quadrupled, and extrapolated in between.
type valueMeter struct {
	records int64
	// These are from the last measurement.
	size, measuredAt, buffered int64
	perRecord                  float64
}

func (m *valueMeter) due() bool { return m.records >= 4*m.measuredAt }

func (m *valueMeter) measure(size, buffered int64) {
	m.perRecord = float64(max(size-m.size, 0)) / float64(max(m.records-m.measuredAt, 1))
	m.size, m.measuredAt, m.buffered = size, m.records, buffered
}

func (m *valueMeter) estimate(buffered int64) int64 {
	return m.size + int64(m.perRecord*float64(m.records-m.measuredAt)) + buffered - m.buffered
}

// vague reports whether measuring again could find much less than the estimate.
func (m *valueMeter) vague(buffered int64) bool { return buffered-m.buffered > m.size }

// Aggregate returns one entry for each key of input. What does not fit in
// memory is divided by hash on disk, and each part is then merged by itself.
func Aggregate[K comparable, V, C any](t *executor.Task, a Aggregator[K, V, C], input iter.Seq[Entry[K, V]]) iter.Seq[Entry[K, C]] {
	return func(yield func(Entry[K, C]) bool) { aggregate(t, a, input, 0, yield) }
}

func aggregate[K comparable, V, C any](t *executor.Task, a Aggregator[K, V, C], input iter.Seq[Entry[K, V]], depth int, yield func(Entry[K, C]) bool) bool {
	spill := newHashSpill(t, a.Combined, depth)
	defer spill.remove()
	combiner := NewCombiner(t, a, spill.writeAll)
	if depth == maxSpillDepth {
		combiner.reserved = memory.Unlimited()
	}
	for e := range input {
		combiner.Add(e.Key, e.Value)
	}
	more := true
	combiner.Finish(func(entries []Entry[K, C]) {
		if spill.used() {
			spill.writeAll(entries)
			return
		}
		inRankOrder(entries, a.Combined.Hash)(func(i int, _ uint64) bool {
			t.Poll()
			more = yield(entries[i])
			return more
		})
	})
	for part := 0; more && spill.used() && part < spillParts; part++ {
		more = aggregate(t, a.Merger(), spill.read(part), depth+1, yield)
	}
	return more
}
