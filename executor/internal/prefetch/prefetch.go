//go:build amd64 || arm64

// Package prefetch asks the processor for memory that will be needed soon.
//
// A plain read would do the same, but holds up the instructions behind it, so only a
// few can be on their way at once. Go offers the instruction only in assembly.
package prefetch

import "unsafe"

// All starts to load the cache line at each address, and does not wait. Any number
// will do as an address, so they need not be kept valid.
//
//go:noescape
func All(addresses []uintptr)

// elements takes n indexes of 32 bits, which lie stride bytes apart.
//
//go:noescape
func elements(array unsafe.Pointer, size uintptr, indexes unsafe.Pointer, stride uintptr, n int, mask uint32)
