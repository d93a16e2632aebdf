package shuffle

import (
	"math/bits"
	"unsafe"

	"github.com/vonk/vonk/executor/internal/keyhash"
)

// addAll is findAll that gives new keys the next numbers. It also returns where in the
// batch each new key first comes, and the caller must store those keys.
func (x *index) addAll(batch, stored keyhash.Column) (numbers, added []int32) {
	if x.lazy && x.rises(batch) {
		for i := range batch.Len {
			x.numbers[i], x.added[i] = int32(stored.Len+i), int32(i)
		}
		return x.numbers[:batch.Len], x.added[:batch.Len]
	}
	numbers = x.findAll(batch, stored)
	if keys := stored.Len + len(x.missing); 2*keys > len(x.slots) {
		x.grow(stored, powerOfTwo(2*keys))
		x.hash(batch) // grow has used the batch's buffers
	}
	mask, count := uint32(len(x.slots)-1), 0
	for _, i := range x.missing {
		number, slot := x.search(int(i), &batch, &stored)
		if number == absent {
			number, x.added[count] = int32(stored.Len+count), i
			count++
			*slot = uint32(x.hashes[i])&^mask | uint32(number+1)
			if x.key.Packs() {
				x.packed = append(x.packed, x.forms[i])
			}
		}
		numbers[i] = number
	}
	return numbers, x.added[:count]
}

// rises reports whether each key has a higher rank than all earlier keys.
func (x *index) rises(batch keyhash.Column) bool {
	for _, hash := range x.key.HashAll(batch, x.hashes[:]) {
		if rankOf(hash) <= x.lastRank {
			return false
		}
		x.lastRank = rankOf(hash)
	}
	return true
}

// build gives a lazy index its slots.
func (x *index) build(stored keyhash.Column) {
	if x.lazy {
		x.lazy = false
		x.grow(stored, max(powerOfTwo(2*stored.Len), 16))
	}
}

// grow places the oldest keys first. The commonest keys are among them, and
// so are found at the first try.
func (x *index) grow(stored keyhash.Column, size int) {
	slots, mask := make([]uint32, size), uint32(size-1)
	if x.slots = slots; x.key.Packs() {
		x.packed = append(make([]keyhash.Packed, 0, size/2), x.packed...)
	}
	for from := 0; from < stored.Len; from += batchSize {
		hashes := x.rehash(stored.Slice(from, batchSize), from)
		x.prefetchSlots(hashes)
		for i, hash := range hashes {
			at := uint32(hash)
			for slots[at&mask] != 0 {
				at++
			}
			slots[at&mask] = uint32(hash)&^mask | uint32(from+i+1)
		}
	}
}

// rehash is hash for the stored keys from a number on. It uses their packed forms, and
// first stores the forms that are missing.
func (x *index) rehash(keys keyhash.Column, from int) []uint64 {
	if from < len(x.packed) {
		for i := range keys.Len {
			x.hashes[i] = x.packed[from+i].Hash()
		}
	} else if x.hash(keys); x.key.Packs() {
		x.packed = append(x.packed, x.forms[:keys.Len]...)
	}
	return x.hashes[:keys.Len]
}

// size returns the bytes that the index takes with room for that many keys.
func (x *index) size(keys int) int64 {
	size := 4 * int64(max(len(x.slots), 2*keys))
	if x.key.Packs() {
		size += int64(keys) * int64(unsafe.Sizeof(keyhash.Packed{}))
	}
	return size
}

// powerOfTwo rounds up.
func powerOfTwo(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }
