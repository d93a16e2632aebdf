// Package taskframe tells whether a goroutine is running a task. Go has no goroutine-local
// variables, so the mark is a frame on the goroutine's stack.
package taskframe

import (
	"runtime"
	"slices"
)

// Run calls task with the mark on the stack.
//
//go:noinline
func Run(task func()) { task() }

// mark is the return address that Run leaves on the stack.
var mark = func() uintptr {
	var caller [1]uintptr
	Run(func() { runtime.Callers(2, caller[:]) })
	return caller[0]
}()

// IsOnStack reports whether the calling goroutine is inside Run.
func IsOnStack() bool {
	for callers := make([]uintptr, 64); ; callers = make([]uintptr, 4*len(callers)) {
		if depth := runtime.Callers(0, callers); depth < len(callers) {
			return slices.Contains(callers[:depth], mark)
		}
	}
}
