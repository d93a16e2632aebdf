package shuffle

import (
	"github.com/vonk/vonk/executor/internal/keyhash"
)

// appendUncombined returns an entry for each record, which needs no lookup.
func (c *combiner[K, V, C]) appendUncombined(batch []Entry[K, V]) []Entry[K, C] {
	entries := c.table.extend(len(batch))
	for i := range batch {
		c.table.setKey(&entries[i], &batch[i].Key)
		entries[i].Value = c.aggregator.Create(batch[i].Value)
	}
	c.uncombined += len(batch)
	return entries
}

// catchUp combines the entries that were only appended. So keys that turn out to repeat
// cost no more than if combining had never been given up.
func (c *combiner[K, V, C]) catchUp() {
	if c.uncombined == 0 {
		return
	}
	all := c.table.entries
	rest := all[len(all)-c.uncombined:]
	c.table.entries, c.uncombined = all[:len(all)-c.uncombined], 0
	// The table grows back over rest, so each batch is copied out first.
	for buffer := make([]Entry[K, C], min(batchSize, len(rest))); len(rest) > 0; {
		batch, next := buffer[:copy(buffer, rest)], int32(len(c.table.entries))
		for i, n := range c.table.addAll(keyhash.ColumnOf(batch)) {
			if combined := &c.table.entries[n].Value; n != next {
				*combined = c.aggregator.Merge(*combined, batch[i].Value)
			} else {
				*combined = batch[i].Value
				next++
			}
		}
		rest = rest[len(batch):]
	}
	clear(all[len(c.table.entries):])
}
