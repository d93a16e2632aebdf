package shuffle

import (
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/executor/codec"
)

// batchSize is how many lookups are prepared together. Their cache misses then
// overlap, where one lookup at a time would wait for each.
const batchSize = 128

// table is a hash table that keeps its entries in the order of their arrival.
// Unlike a Go map it has a known size and the same order in every process.
type table[K comparable, V any] struct {
	// A slot is zero, or the low half of a hash above an entry's index plus one.
	// At most half are used, and collisions go to the next slot.
	slots   []uint64
	entries []Entry[K, V]
	// keys holds copies of the keys, close together and off the read buffers.
	keys       codec.Arena
	stringKeys bool
	// warmed keeps the compiler from dropping the loads that only fill the cache.
	warmed uint64
}

func newTable[K comparable, V any]() table[K, V] {
	return table[K, V]{slots: make([]uint64, 16), stringKeys: reflect.TypeFor[K]().Kind() == reflect.String}
}

// findAll is find for a batch. Each loop fetches one level of every lookup: the
// slots, then the entries, then what their keys point to. It leaves -1 where the
// first likely entry is not the key's, and find has to decide.
func findAll[K comparable, V, W any](t *table[K, V], hashes []uint64, batch []Entry[K, W], found []int32) {
	slots, mask := t.slots, uint64(len(t.slots)-1)
	var sum uint64
	for _, hash := range hashes {
		sum += slots[hash&mask]
	}
	for i, hash := range hashes {
		slot := slots[hash&mask]
		for at := hash + 1; slot != 0 && uint32(slot>>32) != uint32(hash); at++ {
			slot = slots[at&mask]
		}
		found[i] = int32(slot) - 1
	}
	if unsafe.Sizeof(Entry[K, V]{}) > 0 {
		for _, at := range found {
			if at >= 0 {
				sum += uint64(*(*byte)(unsafe.Pointer(&t.entries[at])))
			}
		}
	}
	for i := 0; t.stringKeys && i < len(found); i++ {
		if at := found[i]; at >= 0 {
			if key := *(*string)(unsafe.Pointer(&t.entries[at])); key != "" {
				sum += uint64(key[0])
			}
		}
	}
	for i, at := range found {
		if at >= 0 && t.entries[at].Key != batch[i].Key {
			found[i] = -1
		}
	}
	t.warmed = sum
}

// find returns the index of a key's entry, or -1.
func (t *table[K, V]) find(hash uint64, key *K) int {
	slots, mask := t.slots, uint64(len(t.slots)-1)
	for at := hash; ; at++ {
		slot := slots[at&mask]
		if slot == 0 {
			return -1
		}
		if i := int(uint32(slot)) - 1; uint32(slot>>32) == uint32(hash) && t.entries[i].Key == *key {
			return i
		}
	}
}

// add makes an entry for a key that has none, and returns its index.
func (t *table[K, V]) add(hash uint64, key *K, keys codec.Codec[K]) int {
	if 2*len(t.entries) >= len(t.slots) {
		t.grow()
	}
	i := len(t.entries)
	t.entries = append(t.entries, Entry[K, V]{Key: *key})
	keys.Clone(&t.keys, &t.entries[i].Key)
	t.place(hash<<32 | uint64(i+1))
	return i
}

func (t *table[K, V]) place(slot uint64) {
	mask := uint64(len(t.slots) - 1)
	at := slot >> 32
	for t.slots[at&mask] != 0 {
		at++
	}
	t.slots[at&mask] = slot
}

func (t *table[K, V]) grow() {
	old := t.slots
	t.slots = make([]uint64, 2*len(old))
	t.entries = append(make([]Entry[K, V], 0, len(old)), t.entries...)
	for _, slot := range old {
		if slot != 0 {
			t.place(slot)
		}
	}
}

// size estimates the bytes held, apart from what the values point to, and those
// of putting the entries in order. A table that is about to double is counted as if it had.
func (t *table[K, V]) size() int64 {
	slots := len(t.slots)
	if 2*(len(t.entries)+batchSize) >= slots {
		slots *= 2
	}
	return int64(slots)*(8+int64(unsafe.Sizeof(Entry[K, V]{}))/2) + int64(t.keys.Size()+len(t.entries)*sortKeyCost)
}
