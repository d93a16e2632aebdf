package memory

import (
	"runtime/debug"
	"syscall"
)

// maxHugePages bounds the bytes that preferHugePages marks, and so its cost at start-up.
const maxHugePages = 4 << 30

// preferHugePages asks for the next size bytes of the heap to be backed by huge
// pages, which most distributions give only on request. A large hash table is read at
// random, and with small pages most of a lookup goes to translating its address.
//
// Go has no call for this. So a block of that size is allocated, marked and freed
// without being touched, and the heap then grows into the same addresses.
func preferHugePages(size int64) {
	var system syscall.Sysinfo_t
	if syscall.Sysinfo(&system) != nil {
		return
	}
	// The kernel refuses an allocation that is larger than the machine's memory, and Go then exits.
	size = min(size, int64(system.Totalram)*int64(system.Unit)/4, maxHugePages)
	_ = syscall.Madvise(make([]byte, size), syscall.MADV_HUGEPAGE) // fails harmlessly on a kernel without huge pages
	debug.FreeOSMemory()
}
