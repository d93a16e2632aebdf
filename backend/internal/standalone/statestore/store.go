// Package statestore keeps a master's state for the next master, in memory or in a folder.
// Package etcd has a third [Store].
package statestore

import (
	"context"
	"errors"
)

// ErrDeposed is the error of a Store that another master may have taken over.
var ErrDeposed = errors.New("this master is no longer the leader")

// Entry is a value in a Store. Its key is valid as a file name.
type Entry struct {
	Key   string
	Value []byte
}

// Store keeps a master's state for the next master. A master makes one call at a time, and stops at
// the first error.
type Store interface {
	// Load returns all entries, and the revision of the election that made the caller the leader. The
	// revision is zero for a store without elections.
	Load(ctx context.Context) (election int64, _ []Entry, _ error)
	// Write makes entries durable, and removes those with a nil Value. Each entry is written
	// atomically, but a failure may leave some unwritten. Once another master has won a later
	// election, Write changes nothing and fails with ErrDeposed.
	Write(ctx context.Context, election int64, entries []Entry) error
	// Locate says where an operator finds an entry.
	Locate(key string) string
}
