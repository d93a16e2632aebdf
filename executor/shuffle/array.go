package shuffle

import (
	"math/bits"
	"unsafe"

	"github.com/vonk/vonk/executor/internal/keyhash"
	"github.com/vonk/vonk/executor/internal/prefetch"
)

const (
	// maxArrayBytes keeps an array near the size of the processor's cache.
	maxArrayBytes = 16 << 20
	// maxPlacesPerKey is how sparse an array may be when it is made.
	maxPlacesPerKey = 64
)

// array holds the combined values of integer keys that lie close together, as ids
// usually do. A key's low bits are the place of its value, so a record costs one cache
// miss and no hashing. The keys outside the array's range stay in a table.
//
// K must be a 64-bit integer, and C must be flat. The zero value has an empty range.
type array[K, C any] struct {
	places
	values []C
}

// places is the half of an array that needs no types.
type places struct {
	// The range has width keys from first on, and may wrap around. Width is a power of two.
	first, width uint64
	// used has a bit for each place, and len counts those that are set.
	used []uint64
	len  int
	// emptied counts the words of used that take has finished.
	emptied int
}

func wordOf[K any](key *K) *uint64 { return (*uint64)(unsafe.Pointer(key)) }

// combineInArray takes the records that are in the array's range, and returns the others.
func combineInArray[K comparable, V, C any](a *array[K, C], aggregator *Aggregator[K, V, C], batch []Entry[K, V]) []Entry[K, V] {
	a.prefetch(unsafe.Pointer(&a.values[0]), unsafe.Sizeof(a.values[0]), keyhash.ColumnOf(batch))
	others := 0
	for i := range batch {
		key := *wordOf(&batch[i].Key)
		switch at := key & (a.width - 1); {
		case key-a.first >= a.width:
			batch[others] = batch[i]
			others++
		case a.used[at/64]&(1<<(at%64)) != 0:
			value := &a.values[at]
			*value = aggregator.Add(*value, batch[i].Value)
		default:
			a.used[at/64] |= 1 << (at % 64)
			a.len++
			a.values[at] = aggregator.Create(batch[i].Value)
		}
	}
	return batch[:others]
}

func (p *places) prefetch(values unsafe.Pointer, size uintptr, keys keyhash.Column) {
	if p.width > cachedSlots {
		prefetch.Slots(values, size, int(p.width), keys.First, keys.Stride, keys.Len)
	}
}

// absorb widens the array to take the entries too, unless it would be too sparse or
// too large, or fits refuses its bytes. It reports whether it did.
func (a *array[K, C]) absorb(entries []Entry[K, C], fits func(int64) bool) bool {
	valueSize := uint64(max(unsafe.Sizeof(a.values[0]), 1))
	first, width := a.covering(keyhash.ColumnOf(entries), maxArrayBytes/valueSize)
	if width == 0 || !fits(int64(width*valueSize)) {
		return false
	}
	old := *a
	*a = array[K, C]{places{first: first, width: width, used: make([]uint64, width/64)}, make([]C, width)}
	a.put(entries)
	for buffer := make([]Entry[K, C], 0, min(old.len, batchSize)); old.len > 0; {
		a.put(old.take(buffer))
	}
	return true
}

func (a *array[K, C]) put(entries []Entry[K, C]) {
	for i := range entries {
		at := *wordOf(&entries[i].Key) & (a.width - 1)
		a.values[at] = entries[i].Value
		a.used[at/64] |= 1 << (at % 64)
	}
	a.len += len(entries)
}

// covering returns a range that has p's and the keys. Its width is zero if there is none.
func (p *places) covering(keys keyhash.Column, maxWidth uint64) (first, width uint64) {
	// Keys are measured from one of them, so the result is the same for either sign.
	origin := *(*uint64)(keys.At(0))
	var least, greatest int64
	include := func(key uint64) { least, greatest = min(least, int64(key-origin)), max(greatest, int64(key-origin)) }
	for i := range keys.Len {
		include(*(*uint64)(keys.At(i)))
	}
	if p.width > 0 {
		include(p.first)
		include(p.first + p.width - 1)
	}
	span, limit := uint64(greatest-least), min(maxWidth, maxPlacesPerKey*uint64(p.len+keys.Len))
	if width = 1 << bits.Len64(span|63); span >= limit || width > limit {
		return 0, 0
	}
	if first = origin + uint64(least); p.width > 0 && first == p.first {
		return first, width // the keys are rising, so the spare room goes above them
	}
	return first - (width-span-1)/2, width
}

// take moves entries to the end of list until that is full. Nothing may be added to
// the array afterwards.
func (a *array[K, C]) take(list []Entry[K, C]) []Entry[K, C] {
	for ; a.len > 0 && len(list) < cap(list); a.len-- {
		for a.used[a.emptied] == 0 {
			a.emptied++
		}
		word := &a.used[a.emptied]
		at := uint64(64*a.emptied + bits.TrailingZeros64(*word))
		*word &= *word - 1
		list = list[:len(list)+1]
		e := &list[len(list)-1]
		*wordOf(&e.Key), e.Value = a.first+(at-a.first)&(a.width-1), a.values[at]
	}
	return list
}

// size estimates the bytes held, and those of listing the entries in order.
func (a *array[K, C]) size() int64 {
	return int64(a.width)*int64(unsafe.Sizeof(a.values[0])) + int64(a.width/8) + int64(a.len)*int64(unsafe.Sizeof(Entry[K, C]{})+rankCost)
}
