package memory

import (
	"runtime/debug"
	"sync/atomic"
	"syscall"
)

const (
	// maxHugePages bounds the bytes that preferHugePages marks, and so its cost at start-up.
	maxHugePages = 4 << 30
	firstBlock   = 1 << 20
)

// hasMarkedHeap is set by the first call of preferHugePages. The marks last as long as the process.
var hasMarkedHeap atomic.Bool

// preferHugePages asks for the next size bytes of the heap to be backed by huge
// pages, which most distributions give only on request. A large hash table is read at
// random, and with small pages most of a lookup goes to translating its address.
//
// Go has no call for this. So blocks of that size in all are allocated, marked and freed
// without being touched, and the heap then grows into the same addresses. Go clears all of a
// block that overlaps addresses which it has used before, so the first blocks are small.
func preferHugePages(size int64) {
	var system syscall.Sysinfo_t
	if hasMarkedHeap.Swap(true) || syscall.Sysinfo(&system) != nil {
		return
	}
	// The kernel refuses an allocation that is larger than the machine's memory, and Go then exits.
	size = min(size, int64(system.Totalram)*int64(system.Unit)/4, maxHugePages)
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a block must not reuse the addresses of an earlier block
	for block := int64(firstBlock); size > 0; size, block = size-block, 2*block {
		_ = syscall.Madvise(make([]byte, min(block, size)), syscall.MADV_HUGEPAGE) // fails harmlessly on a kernel without huge pages
	}
	debug.FreeOSMemory()
}
