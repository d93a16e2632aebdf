package shuffle

import (
	"unsafe"

	"github.com/vonk/vonk/executor/internal/keyhash"
	"github.com/vonk/vonk/executor/internal/prefetch"
)

// batchSize is how many keys are looked up together. Their cache misses then
// overlap, where one lookup at a time would wait for each.
const batchSize = 128

// maxKeys is what 32-bit slots can number.
const maxKeys = 1<<30 - batchSize

// absent is the number of a key that is not in the index.
const absent = -1

// index is the slots of a hash table with open addressing. It numbers keys in the order of
// their arrival, and finds their numbers again. The table holds the keys themselves,
// and passes them to each call in the argument stored.
type index struct {
	key   *keyhash.Key
	equal func(a, b unsafe.Pointer) bool
	// An empty slot is zero. A used slot has a key's number plus one in its low bits, and part
	// of the key's hash in the other bits. At most half of the slots are used, and a collision
	// goes to the next slot.
	slots []uint32
	// packed has the packed form of each key, if the type of key has one.
	packed []keyhash.Packed

	// lazy says that there are no slots yet, because the keys have come in rising rank,
	// as they do out of another table. Such keys are all distinct. The last key had lastRank.
	lazy     bool
	lastRank uint64

	// These describe the latest batch.
	hashes         [batchSize]uint64
	forms          [batchSize]keyhash.Packed
	numbers, added [batchSize]int32
	missing        []int32
	// exact says that the keys pack, and that all their forms are exact.
	exact bool
}

func newIndex(key *keyhash.Key, equal func(a, b unsafe.Pointer) bool) *index {
	x := &index{key: key, equal: equal}
	x.clear()
	return x
}

func (x *index) clear() { x.slots, x.packed, x.lazy, x.lastRank = nil, nil, true, 0 }

// findAll returns the number of each key of a batch, and prefetches their entries.
// Each loop reads one level of every lookup: the slots, then the entries.
func (x *index) findAll(batch, stored keyhash.Column) []int32 {
	x.build(stored)
	numbers := x.numbers[:batch.Len]
	x.readSlots(x.hash(batch), numbers)
	x.prefetchEntries(stored, numbers)
	x.verify(batch, stored, numbers)
	return numbers
}

// find returns the number of one key.
func (x *index) find(key unsafe.Pointer, stored keyhash.Column) int32 {
	batch := keyhash.Column{First: key, Len: 1}
	x.build(stored)
	x.hash(batch)
	number, _ := x.search(0, &batch, &stored)
	return number
}

// hash fills hashes, and forms if the keys pack.
func (x *index) hash(batch keyhash.Column) []uint64 {
	if !x.key.Packs() {
		return x.key.QuickHashAll(batch, x.hashes[:])
	}
	x.exact = x.key.Pack(batch, x.forms[:], x.hashes[:])
	return x.hashes[:batch.Len]
}

// cachedSlots is the size up to which a table stays in the processor's cache by itself.
const cachedSlots = 4 << 10

func (x *index) prefetchEntries(stored keyhash.Column, numbers []int32) {
	if len(x.slots) <= cachedSlots {
		return
	}
	if x.key.Packs() {
		prefetchElements(x.packed, numbers)
	}
	if x.exact { // the keys will not be read, only the values after them
		stored.PrefetchEnds(numbers)
	} else {
		x.key.Prefetch(stored, numbers)
	}
}

func (x *index) prefetchSlots(hashes []uint64) {
	if len(x.slots) > cachedSlots {
		prefetch.Slots(unsafe.Pointer(&x.slots[0]), 4, len(x.slots), unsafe.Pointer(unsafe.SliceData(hashes)), 8, len(hashes))
	}
}

// readSlots finds, for each hash, the first slot that has the same hash bits.
func (x *index) readSlots(hashes []uint64, numbers []int32) {
	x.prefetchSlots(hashes)
	slots, mask := x.slots, uint32(len(x.slots)-1)
	numbers = numbers[:len(hashes)]
	for i, hash := range hashes {
		slot := slots[uint32(hash)&mask]
		for at := uint32(hash) + 1; slot^uint32(hash) > mask && slot != 0; at++ {
			slot = slots[at&mask]
		}
		numbers[i] = int32(slot&mask) - 1
	}
}

// verify compares each key with the key that readSlots found, and searches further in the
// rare case that they differ. It lists the absent keys in x.missing.
func (x *index) verify(batch, stored keyhash.Column, numbers []int32) {
	x.missing = x.missing[:0]
	switch {
	case x.key.IsWord():
		for i, n := range numbers {
			if n == absent || *(*int64)(batch.At(i)) != *(*int64)(stored.At(int(n))) {
				x.searchFurther(i, batch, stored)
			}
		}
	case x.key.Packs():
		packed, forms := x.packed, x.forms[:len(numbers)]
		for i, n := range numbers {
			if n == absent || forms[i] != packed[n] || !forms[i].Exact() && !x.equal(batch.At(i), stored.At(int(n))) {
				x.searchFurther(i, batch, stored)
			}
		}
	default:
		for i, n := range numbers {
			if n == absent || !x.equal(batch.At(i), stored.At(int(n))) {
				x.searchFurther(i, batch, stored)
			}
		}
	}
}

func (x *index) searchFurther(i int, batch, stored keyhash.Column) {
	if x.numbers[i] != absent {
		x.numbers[i], _ = x.search(i, &batch, &stored)
	}
	if x.numbers[i] == absent {
		x.missing = append(x.missing, int32(i))
	}
}

// search returns the number of the batch's i-th key, or absent and the slot that the key
// would take. A number past the stored keys belongs to a key that this batch has added.
func (x *index) search(i int, batch, stored *keyhash.Column) (number int32, slot *uint32) {
	hash, mask := uint32(x.hashes[i]), uint32(len(x.slots)-1)
	for at := hash; ; at++ {
		if slot = &x.slots[at&mask]; *slot == 0 {
			return absent, slot
		} else if *slot^hash > mask {
			continue
		}
		var other unsafe.Pointer
		if number = int32(*slot&mask) - 1; int(number) < stored.Len {
			other = stored.At(int(number))
		} else {
			other = batch.At(int(x.added[int(number)-stored.Len]))
		}
		if x.equal(batch.At(i), other) {
			return number, slot
		}
	}
}
