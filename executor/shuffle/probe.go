package shuffle

import (
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/keyhash"
	"github.com/vonk/vonk/executor/internal/prefetch"
)

// Probe calls visit with each record of input and the number of its key, or -1. It
// reports whether visit always asked for more.
func Probe[K comparable, V, W any](t *executor.Task, g *Groups[K, V], input Input[Entry[K, W]], visit func(e *Entry[K, W], key int) bool) bool {
	more := true
	if !input.Fresh { // whoever made a record may reuse its memory, so none can wait in a batch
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
	drainedAt := t.Buffered
	drain := func() {
		numbers := found[:copy(found[:], g.table.index.findAll(keyhash.ColumnOf(batch), keyhash.ColumnOf(g.table.entries)))]
		g.prefetchValues(numbers)
		for b := 0; b < len(batch) && more; b++ {
			more = visit(&batch[b], int(numbers[b]))
		}
		batch, drainedAt = batch[:0], t.Buffered
	}
	input.Records(func(e Entry[K, W]) bool {
		if batch = append(batch, e); len(batch) == batchSize || t.Buffered-drainedAt > t.Memory.Share()/8 {
			drain()
		}
		return more
	})
	drain()
	return more
}

// prefetchedValues is how many of a key's values are prefetched. Once a loop over more
// values is running, their cache misses overlap anyway.
const prefetchedValues = 16

// prefetchValues asks for the first values of some keys, and then for what they point to.
func (g *Groups[K, V]) prefetchValues(keys []int32) {
	if g.onDisk != nil {
		return
	}
	entries := g.table.entries
	if len(g.order) > 0 {
		var starts [batchSize]int32
		for i, key := range keys {
			if key != absent && entries[key].Value.count > 1 {
				starts[i] = entries[key].Value.first
			}
		}
		prefetchElements(g.order, starts[:len(keys)])
	}
	var buffer [batchSize]*V
	values := buffer[:0]
	for _, key := range keys {
		if key == absent {
			continue
		}
		if len(values)+prefetchedValues > batchSize {
			prefetchRecords(g.keyed.Value, values)
			values = values[:0]
		}
		r := entries[key].Value
		if r.count == 1 {
			values = append(values, &g.values.At(int(r.first)).value)
			continue
		}
		for _, at := range g.order[r.first:][:min(r.count, prefetchedValues)] {
			values = append(values, &g.values.At(int(at)).value)
		}
	}
	prefetchRecords(g.keyed.Value, values)
}

// prefetchFrom is prefetchValues for a batch of keys that follow each other.
func (g *Groups[K, V]) prefetchFrom(first int) {
	var buffer [batchSize]int32
	keys := buffer[:min(batchSize, g.Len()-first)]
	for i := range keys {
		keys[i] = int32(first + i)
	}
	g.prefetchValues(keys)
}

func prefetchElements[T any](list []T, indexes []int32) {
	prefetch.Elements(unsafe.Pointer(unsafe.SliceData(list)), unsafe.Sizeof(list[0]), indexes)
}

// prefetchRecords takes at most batchSize.
func prefetchRecords[T any](c codec.Codec[T], records []*T) {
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
