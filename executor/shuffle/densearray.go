package shuffle

import (
	"math/bits"
	"unsafe"

	"github.com/vonk/vonk/executor/internal/keyhash"
	"github.com/vonk/vonk/executor/internal/prefetch"
)

const (
	// maxDenseBytes keeps a dense array near the size of the processor's cache.
	maxDenseBytes = 16 << 20
	// maxPlacesPerKey is how sparse a dense array may be when it is made.
	maxPlacesPerKey = 64
)

// denseArray holds the combined values of integer keys that lie close together, as ids
// usually do. A key's low bits are the index of its value, so a record costs one cache
// miss and no hashing. The keys outside the array's range stay in a table.
//
// Keys must be 64-bit integers, and values must be flat. The zero value has an empty range.
type denseArray struct {
	keyed  *entryType
	values slice
	// The range has width keys from first on, and may wrap around. The width is a power of two.
	first, width uint64
	// used has a bit for each value, and len counts the bits that are set.
	used []uint64
	len  int
	// emptied counts the words of used that moveTo has finished.
	emptied int
}

// place finds each key's target for a foldFunc, and prefetches the values. It returns how many
// keys are outside the range, and those get noTarget.
func (a *denseArray) place(keys keyhash.Column, targets []int32) (outside int) {
	if a.width > cachedSlots {
		prefetch.Slots(a.values.first, a.values.size, int(a.width), keys.First, keys.Stride, keys.Len)
	}
	first, width, used, added := a.first, a.width, a.used, 0
	for i := range targets {
		key := *(*uint64)(keys.At(i))
		if key-first >= width {
			targets[i] = noTarget
			outside++
			continue
		}
		// Whether a key is new follows no pattern, so this avoids a branch on it.
		at := key & (width - 1)
		word := used[at/64]
		isNew := int32(^word >> (at % 64) & 1)
		used[at/64], targets[i] = word|1<<(at%64), int32(at)^-isNew
		added += int(isNew)
	}
	a.len += added
	return outside
}

// absorb widens the array to take the entries too, unless it would be too sparse or
// too large, or fits refuses its bytes. It reports whether it did.
func (a *denseArray) absorb(keyed *entryType, entries keyhash.Column, fits func(int64) bool) bool {
	valueSize := uint64(max(keyed.value.Reflect.Size(), 1))
	first, width := a.rangeCovering(entries, maxDenseBytes/valueSize)
	if width == 0 || !fits(int64(width*valueSize)) {
		return false
	}
	old := *a
	*a = denseArray{keyed: keyed, values: newSlice(keyed.value.Reflect, int(width)), first: first, width: width, used: make([]uint64, width/64)}
	a.put(entries)
	for batch := newSlice(keyed.entry.Reflect, min(old.len, batchSize)); old.len > 0; {
		batch.len = 0
		old.moveTo(&batch)
		a.put(batch.column())
	}
	return true
}

// put takes entries whose keys are in the range, and new to the array.
func (a *denseArray) put(entries keyhash.Column) {
	for i := range entries.Len {
		at := *(*uint64)(entries.At(i)) & (a.width - 1)
		a.keyed.value.Assign(a.values.at(int(at)), fieldAt(recordAt(entries, i), a.keyed.valueOffset))
		a.used[at/64] |= 1 << (at % 64)
	}
	a.len += entries.Len
}

// rangeCovering returns a range that has both the array's range and the keys. The width is
// zero if such a range would be too wide.
func (a *denseArray) rangeCovering(keys keyhash.Column, maxWidth uint64) (first, width uint64) {
	// Keys are measured from the first key, so signed and unsigned keys work alike.
	origin := *(*uint64)(keys.At(0))
	var least, greatest int64
	include := func(key uint64) { least, greatest = min(least, int64(key-origin)), max(greatest, int64(key-origin)) }
	for i := range keys.Len {
		include(*(*uint64)(keys.At(i)))
	}
	if a.width > 0 {
		include(a.first)
		include(a.first + a.width - 1)
	}
	span, limit := uint64(greatest-least), min(maxWidth, maxPlacesPerKey*uint64(a.len+keys.Len))
	if width = 1 << bits.Len64(span|63); span >= limit || width > limit {
		return 0, 0
	}
	if first = origin + uint64(least); a.width > 0 && first == a.first {
		return first, width // the keys are rising, so the spare room goes above them
	}
	return first - (width-span-1)/2, width
}

// moveTo appends entries to a slice until the slice is at its capacity. Nothing may be
// added to the array afterwards.
func (a *denseArray) moveTo(entries *slice) {
	for ; a.len > 0 && entries.len < entries.cap; a.len-- {
		for a.used[a.emptied] == 0 {
			a.emptied++
		}
		word := &a.used[a.emptied]
		at := uint64(64*a.emptied + bits.TrailingZeros64(*word))
		*word &= *word - 1
		entry := entries.at(entries.len)
		entries.len++
		*(*uint64)(unsafe.Pointer(entry)) = a.first + (at-a.first)&(a.width-1)
		a.keyed.value.Assign(fieldAt(entry, a.keyed.valueOffset), a.values.at(int(at)))
	}
}

// size estimates the bytes that the array holds and that sorting its entries would take.
func (a *denseArray) size() int64 {
	if a.width == 0 {
		return 0
	}
	return int64(a.width)*int64(a.values.size) + int64(a.width/8) + int64(a.len)*int64(a.keyed.entry.Reflect.Size()+rankCost)
}
