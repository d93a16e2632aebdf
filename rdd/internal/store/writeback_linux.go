package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack has the kernel start to store a range of a file, and does not wait. An error
// would come up again when the file is synced.
func startWriteBack(file *os.File, from, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), from, length, unix.SYNC_FILE_RANGE_WRITE)
}
