package shuffle

import (
	"unsafe"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/keyhash"
)

// table is a hash table that keeps its entries in the order of their arrival.
// Unlike a Go map it has a known size and the same order in every process.
type table[K comparable, V any] struct {
	index   *index
	entries []Entry[K, V]
	// keys holds copies of the keys, close together and off the read buffers.
	keys     codec.Arena
	keyCodec codec.Codec[K]
}

func newTable[K comparable, V any](keys codec.Codec[K], key *keyhash.Key) table[K, V] {
	return table[K, V]{index: newIndex(key, equalKeys[K]), keyCodec: keys}
}

func equalKeys[K comparable](a, b unsafe.Pointer) bool { return *(*K)(a) == *(*K)(b) }

// addAll returns the number of each key's entry, until the next call. A new key gets
// the next entry.
func (t *table[K, V]) addAll(batch keyhash.Column) []int32 {
	numbers, added := t.index.addAll(batch, keyhash.ColumnOf(t.entries))
	entries := t.extend(len(added))
	for i, at := range added {
		t.setKey(&entries[i], (*K)(batch.At(int(at))))
	}
	return numbers
}

// extend returns n more entries, which the index does not know of.
func (t *table[K, V]) extend(n int) []Entry[K, V] {
	old := len(t.entries)
	if old+n > cap(t.entries) {
		t.entries = append(make([]Entry[K, V], 0, powerOfTwo(old+n)), t.entries...)
	}
	t.entries = t.entries[:old+n]
	return t.entries[old:]
}

func (t *table[K, V]) setKey(e *Entry[K, V], key *K) {
	if e.Key = *key; !t.keyCodec.Flat() {
		t.keyCodec.Clone(&t.keys, &e.Key)
	}
}

// clear lets go of all entries and their memory.
func (t *table[K, V]) clear() {
	t.index.clear()
	t.entries, t.keys = nil, codec.Arena{}
}

// size estimates the bytes held, apart from what the values point to, and those
// of putting the entries in order. A table that is about to double is counted as if it had.
func (t *table[K, V]) size() int64 {
	room := cap(t.entries)
	if len(t.entries)+batchSize >= room {
		room *= 2
	}
	return t.index.size(room) + int64(room)*int64(unsafe.Sizeof(Entry[K, V]{})) + int64(t.keys.Size()+len(t.entries)*rankCost)
}
