package standalone

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vonk/vonk/actors"
)

// ErrDeposed is the error of a Store that another master may have taken over.
var ErrDeposed = errors.New("this master is no longer the leader")

// Entry is a value in a Store. Its key is fit to be a file's name.
type Entry struct {
	Key   string
	Value []byte
}

// Store keeps a master's state for the next. A master makes one call at a time,
// and ends at the first error.
type Store interface {
	// Load returns everything, and the revision of the election that made the
	// caller the leader, or zero if there are none.
	Load(ctx context.Context) (election int64, _ []Entry, _ error)
	// Write makes entries durable, and removes those with a nil Value. Each is
	// atomic, but a failure may leave some undone. Once a later election has been
	// won, it changes nothing and fails with ErrDeposed.
	Write(ctx context.Context, election int64, entries []Entry) error
	// Locate says where an operator finds an entry.
	Locate(key string) string
}

// memoryWriteTime is what a write takes in a simulation, so that a fault can land
// between a change and its acknowledgement.
const memoryWriteTime = time.Millisecond

// MemoryStore is a Store that masters in one process share. Each Load counts as
// an election. The zero value is empty and ready.
type MemoryStore struct {
	mu       sync.Mutex
	election int64
	values   map[string][]byte
}

// Load implements Store.
func (s *MemoryStore) Load(ctx context.Context) (election int64, entries []Entry, _ error) {
	if err := ctx.Err(); err != nil {
		return 0, nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.election++; s.values == nil {
		s.values = map[string][]byte{}
	}
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		entries = append(entries, Entry{key, s.values[key]})
	}
	return s.election, entries, nil
}

// Write implements Store.
func (s *MemoryStore) Write(ctx context.Context, election int64, entries []Entry) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	actors.Spend(ctx, memoryWriteTime)
	s.mu.Lock()
	defer s.mu.Unlock()
	if election != s.election {
		return ErrDeposed
	}
	for _, entry := range entries {
		if s.values[entry.Key] = entry.Value; entry.Value == nil {
			delete(s.values, entry.Key)
		}
	}
	return nil
}

// Locate implements Store.
func (*MemoryStore) Locate(key string) string { return "the entry " + key }
