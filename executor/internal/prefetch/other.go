//go:build !amd64 && !arm64

package prefetch

// All does nothing on this processor.
func All([]uintptr) {}
