package shuffle

import (
	"slices"
	"unsafe"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/prefetch"
)

// batchSize is how many lookups are prepared together. Their cache misses then
// overlap, where one lookup at a time would wait for each.
const batchSize = 128

// maxKeys is what 32-bit slots can number.
const maxKeys = 1<<30 - batchSize

// table is a hash table that keeps its entries in the order of their arrival.
// Unlike a Go map it has a known size and the same order in every process.
type table[K comparable, V any] struct {
	// A slot is zero, or has an entry's index plus one in the bits that number the
	// slots, and more of its hash above them. At most half are used, and collisions go
	// to the next slot.
	slots   []uint32
	entries []Entry[K, V]
	// keys holds copies of the keys, close together and off the read buffers.
	keys     codec.Arena
	keyCodec codec.Codec[K]
	hash     codec.HashMany[K]
}

func newTable[K comparable, V any](keys codec.Codec[K], hash codec.HashMany[K]) table[K, V] {
	return table[K, V]{slots: make([]uint32, 16), keyCodec: keys, hash: hash}
}

// findAll is find for a batch. Each loop fetches one level of every lookup: the
// slots, then the entries, then what their keys point to. It leaves -1 where the
// first likely entry is not the key's, and find has to decide.
func findAll[K comparable, V, W any](t *table[K, V], hashes []uint64, batch []Entry[K, W], found []int32) {
	slots, entries, mask := t.slots, t.entries, uint32(len(t.slots)-1)
	var buffer [batchSize]uintptr
	wanted, found, batch := buffer[:len(hashes)], found[:len(hashes)], batch[:len(hashes)]
	t.prefetchSlots(hashes)
	for i, hash := range hashes {
		slot := slots[uint32(hash)&mask]
		for at := uint32(hash) + 1; slot != 0 && slot^uint32(hash) > mask; at++ {
			slot = slots[at&mask]
		}
		found[i] = int32(slot&mask) - 1
		wanted[i] = addressOf(entries, int(found[i]))
	}
	prefetch.All(wanted)
	if keys := t.keyCodec; !keys.Flat() {
		for i, at := range found {
			if at >= 0 {
				wanted[i], _ = keys.Body(&entries[at].Key)
			}
		}
		prefetch.All(wanted)
	}
	for i, at := range found {
		if at >= 0 && entries[at].Key != batch[i].Key {
			found[i] = -1
		}
	}
}

// addressOf is for prefetching, so i may be out of range.
func addressOf[T any](list []T, i int) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(list))) + uintptr(i)*unsafe.Sizeof(list[0])
}

// find returns the index of a key's entry, or -1.
func (t *table[K, V]) find(hash uint64, key *K) int {
	slots, mask := t.slots, uint32(len(t.slots)-1)
	for at := uint32(hash); ; at++ {
		slot := slots[at&mask]
		if slot == 0 {
			return -1
		}
		if i := int(slot&mask) - 1; slot^uint32(hash) <= mask && t.entries[i].Key == *key {
			return i
		}
	}
}

// add makes an entry for a key that has none, and returns its index.
func (t *table[K, V]) add(hash uint64, key *K) int {
	if 2*len(t.entries) >= len(t.slots) {
		t.grow()
	}
	i := len(t.entries)
	t.entries = append(t.entries, Entry[K, V]{Key: *key})
	t.keyCodec.Clone(&t.keys, &t.entries[i].Key)
	t.place(hash, i)
	return i
}

func (t *table[K, V]) place(hash uint64, index int) {
	at, mask := uint32(hash), uint32(len(t.slots)-1)
	for t.slots[at&mask] != 0 {
		at++
	}
	t.slots[at&mask] = uint32(hash)&^mask | uint32(index+1)
}

// grow places the oldest entries first. The commonest keys are among them, and so
// are found at the first try.
func (t *table[K, V]) grow() {
	t.entries = append(make([]Entry[K, V], 0, len(t.slots)), t.entries...)
	t.slots = make([]uint32, 2*len(t.slots))
	buffer, index := make([]uint64, min(batchSize, len(t.entries))), 0
	for batch := range slices.Chunk(t.entries, batchSize) {
		hashes := hashAll(t, batch, buffer)
		t.prefetchSlots(hashes)
		for _, hash := range hashes {
			t.place(hash, index)
			index++
		}
	}
}

func (t *table[K, V]) prefetchSlots(hashes []uint64) {
	var wanted [batchSize]uintptr
	for i, hash := range hashes {
		wanted[i] = addressOf(t.slots, int(hash)&(len(t.slots)-1))
	}
	prefetch.All(wanted[:len(hashes)])
}

// size estimates the bytes held, apart from what the values point to, and those
// of putting the entries in order. A table that is about to double is counted as if it had.
func (t *table[K, V]) size() int64 {
	slots := len(t.slots)
	if 2*(len(t.entries)+batchSize) >= slots {
		slots *= 2
	}
	return int64(slots)*(4+int64(unsafe.Sizeof(Entry[K, V]{}))/2) + int64(t.keys.Size()+len(t.entries)*sortKeyCost)
}

// hashAll returns the hashes of a batch, in buffer.
func hashAll[K comparable, V, W any](t *table[K, V], batch []Entry[K, W], buffer []uint64) []uint64 {
	if len(batch) > 0 {
		t.hash(&batch[0].Key, unsafe.Sizeof(batch[0]), buffer[:len(batch)])
	}
	return buffer[:len(batch)]
}
