package shuffle

import (
	"iter"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/keyhash"
	"github.com/vonk/vonk/executor/internal/prefetch"
)

// Probe calls visit with each record of input and the number of its key, or -1. It
// reports whether visit always asked for more.
//
//go:noinline
func Probe[K comparable, V, W any](t *executor.Task, g *Groups[K, V], input Input[Entry[K, W]], visit func(e *Entry[K, W], key int) bool) bool {
	more := true
	if !input.Fresh { // the maker of a record may reuse its memory, so records cannot wait in a batch
		e := new(Entry[K, W])
		input.Records(func(record Entry[K, W]) bool {
			*e = record
			more = visit(e, g.Find(e.Key))
			return more
		})
		return more
	}
	var batch []Entry[K, W]
	var found [batchSize]int32
	bufferedAtDrain := t.Buffered
	drain := func() {
		g.core.findAll(keyhash.ColumnOf(batch), &found)
		for b := 0; b < len(batch) && more; b++ {
			more = visit(&batch[b], int(found[b]))
		}
		if len(batch) < batchSize { // the next batch may not overwrite these large records
			clear(batch)
		}
		batch, bufferedAtDrain = batch[:0], t.Buffered
	}
	input.Records(func(e Entry[K, W]) bool {
		if batch = append(batch, e); len(batch) == batchSize || t.Buffered-bufferedAtDrain > t.Memory.Share()/8 {
			drain()
		}
		return more
	})
	drain()
	return more
}

// findEach is Probe for keys that come straight from a block.
func (g *groups) findEach(t *executor.Task, keys iter.Seq[*untyped], visit func(key int32)) {
	var found [batchSize]int32
	batch, bufferedAtDrain := newSlice(g.keyed.key.Reflect, 0), t.Buffered
	drain := func() {
		g.findAll(batch.column(), &found)
		for _, key := range found[:batch.len] {
			visit(key)
		}
		batch.zero(0, batch.len)
		batch.len, bufferedAtDrain = 0, t.Buffered
	}
	for key := range keys {
		g.keyed.key.Assign(batch.at(batch.extend(1)), key)
		if batch.len == batchSize || t.Buffered-bufferedAtDrain > t.Memory.Share()/8 {
			drain()
		}
	}
	drain()
}

// findAll gives the number of each key, and prefetches the keys' values.
func (g *groups) findAll(keys keyhash.Column, numbers *[batchSize]int32) {
	copy(numbers[:], g.table.index.findAll(keys, g.table.entries.column()))
	g.prefetchValues(numbers[:keys.Len])
}

// prefetchedValues is how many of a key's values are prefetched. Once a loop over more
// values is running, their cache misses overlap anyway.
const prefetchedValues = 16

// prefetchValues prefetches the first values of some keys, and then what those values point to.
func (g *groups) prefetchValues(keys []int32) {
	if g.onDisk != nil {
		return
	}
	if len(g.order) > 0 {
		var starts [batchSize]int32
		for i, key := range keys {
			if key != absent && g.rangeOf(key).count > 1 {
				starts[i] = g.rangeOf(key).first
			}
		}
		prefetchElements(g.order, starts[:len(keys)])
	}
	var buffer [batchSize]*untyped
	values := buffer[:0]
	for _, key := range keys {
		if key == absent {
			continue
		}
		if len(values)+prefetchedValues > batchSize {
			prefetchRecords(g.keyed.value.codec, values)
			values = values[:0]
		}
		indexes := g.valueIndexes(key)
		for _, at := range indexes[:min(len(indexes), prefetchedValues)] {
			values = append(values, g.values.At(int(at)))
		}
	}
	prefetchRecords(g.keyed.value.codec, values)
}

// prefetchFrom is prefetchValues for a batch of consecutive keys.
func (g *groups) prefetchFrom(first int) {
	var buffer [batchSize]int32
	keys := buffer[:min(batchSize, g.table.entries.len-first)]
	for i := range keys {
		keys[i] = int32(first + i)
	}
	g.prefetchValues(keys)
}

func prefetchElements[T any](list []T, indexes []int32) {
	prefetch.Elements(unsafe.Pointer(unsafe.SliceData(list)), unsafe.Sizeof(list[0]), indexes)
}

// prefetchRecords takes at most batchSize records.
func prefetchRecords(c codec.Codec[untyped], records []*untyped) {
	var wanted [2 * batchSize]uintptr
	for i, record := range records {
		wanted[i] = uintptr(unsafe.Pointer(record))
	}
	if prefetch.All(wanted[:len(records)]); c.Flat() {
		return
	}
	for i, record := range records {
		wanted[2*i], wanted[2*i+1] = c.Body(record)
	}
	prefetch.All(wanted[:2*len(records)])
}
