package store

import (
	"context"
	"errors"
)

var (
	// ErrLocked is wrapped by the error when a live job holds a folder's lock.
	ErrLocked = errors.New("another job is writing to it")
	// ErrLockLost is wrapped by the error when a job no longer holds the lock that it took.
	ErrLockLost = errors.New("this job's " + Locked + " has been removed, or taken over by another job")
)

// Lock keeps other writers out of a folder, until it is closed or its process dies.
//
// The lock covers two files: _LOCK, and the marker _UNFINISHED if this Lock wrote it. So a job can remove
// _LOCK first, and make the removal of the marker its very last step.
type Lock interface {
	// Check fails if another job may have the folder by now. It is safe for concurrent use.
	Check(ctx context.Context) error
	// Mark atomically writes a record as the marker _UNFINISHED, or fails with fs.ErrExist. It may use scratch
	// as a temporary file.
	Mark(ctx context.Context, record []byte, scratch Path) error
	// Release removes _LOCK. After that, the job may only remove the marker.
	Release(ctx context.Context) error
	// Close gives up the lock and removes nothing, as the death of the process would.
	Close()
}

type fenceKey struct{}

// Fenced returns a context whose requests to a bucket first check a lock. A move takes several requests, and a
// process may be paused between any two for longer than its lease.
func Fenced(ctx context.Context, lock Lock) context.Context {
	return context.WithValue(ctx, fenceKey{}, func() error { return lock.Check(ctx) })
}

// CheckFence checks the lock of a context that comes from Fenced.
func CheckFence(ctx context.Context) error {
	if check, ok := ctx.Value(fenceKey{}).(func() error); ok {
		return check()
	}
	return nil
}
