package scratch

import (
	"fmt"
	"hash/crc32"
	"os"
	"strings"
	"sync"
)

// machine is part of each folder's name. A lock on a folder is seen only by the kernel that holds
// it, so where machines share a file system, as with NFS, each machine must know its own folders.
type machine struct {
	// host stays the same across a reboot. boot is the same in all containers of one running kernel.
	host, boot string
}

var thisMachine = sync.OnceValue(func() machine {
	host, _ := os.Hostname()
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil { // only Linux has that file
		boot = []byte(host)
	}
	return machine{shortHash([]byte(host)), shortHash(boot)}
})

func shortHash(data []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(data)) }

func (m machine) folderName(unique string) string {
	return prefix + m.host + "-" + m.boot + "-" + unique
}

// seesLockOf reports whether the machine would see the lock on a folder, if its owner were alive.
func (m machine) seesLockOf(folderName string) bool {
	parts := strings.Split(strings.TrimPrefix(folderName, prefix), "-")
	return len(parts) == 3 && (parts[0] == m.host || parts[1] == m.boot)
}
