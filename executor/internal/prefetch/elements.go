package prefetch

import (
	"math"
	"unsafe"
)

// Elements prefetches the elements of an array at some indexes. Each element is size bytes
// long. The indexes may be out of range.
func Elements(array unsafe.Pointer, size uintptr, indexes []int32) {
	elements(array, size, unsafe.Pointer(unsafe.SliceData(indexes)), 4, len(indexes), math.MaxUint32)
}

// Slots prefetches the slots of a hash table that the low bits of n hashes select. The hashes
// lie stride bytes apart, and the number of slots must be a power of two.
func Slots(array unsafe.Pointer, size uintptr, slots int, hashes unsafe.Pointer, stride uintptr, n int) {
	elements(array, size, hashes, stride, n, uint32(slots-1))
}

// Range prefetches size bytes from first, up to 4 KiB.
func Range(first unsafe.Pointer, size uintptr) {
	const line = 64
	var lines [64]uintptr
	n := min(int((size+line-1)/line), len(lines))
	for i := range n {
		lines[i] = uintptr(first) + uintptr(i)*line
	}
	All(lines[:n])
}
