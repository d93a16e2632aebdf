package shuffle

import (
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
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
	var hashes [batchSize]uint64
	var found [batchSize]int32
	drainedAt := t.Buffered
	drain := func() {
		findAll(&g.table, hashAll(&g.table, batch, hashes[:]), batch, found[:len(batch)])
		g.prefetchValues(found[:len(batch)])
		for b := 0; b < len(batch) && more; b++ {
			key := int(found[b])
			if key < 0 {
				key = g.table.find(hashes[b], &batch[b].Key)
			}
			more = visit(&batch[b], key)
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

// prefetchValues asks for the value of those keys that have one, and then for what that points to.
func (g *Groups[K, V]) prefetchValues(keys []int32) {
	if g.onDisk != nil {
		return
	}
	var firsts [batchSize]*V
	values := firsts[:0]
	for _, key := range keys {
		if key >= 0 && g.Count(int(key)) == 1 {
			values = append(values, &g.values.At(int(g.table.entries[key].Value.first)).value)
		}
	}
	prefetchRecords(g.keyed.Value, values)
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
