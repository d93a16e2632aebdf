//go:build !amd64 && !arm64

package prefetch

import "unsafe"

// All does nothing on this processor.
func All([]uintptr) {}

func elements(unsafe.Pointer, uintptr, unsafe.Pointer, uintptr, int, uint32) {}
