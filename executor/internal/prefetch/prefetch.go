//go:build amd64 || arm64

// Package prefetch asks the processor to load memory that will be needed soon.
//
// A plain read would load it too, but stalls the instructions behind it, so only a few reads
// can be in flight at once. Go offers the prefetch instruction only in assembly.
package prefetch

import "unsafe"

// All starts to load the cache line at each address, and does not wait. A prefetch never
// faults, so the addresses need not be valid.
//
//go:noescape
func All(addresses []uintptr)

// elements prefetches the elements at n 32-bit indexes, which lie stride bytes apart. It
// applies mask to each index.
//
//go:noescape
func elements(array unsafe.Pointer, size uintptr, indexes unsafe.Pointer, stride uintptr, n int, mask uint32)
