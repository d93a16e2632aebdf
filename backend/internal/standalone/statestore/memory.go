package statestore

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vonk/vonk/actors"
)

// memoryWriteTime is what a write takes in a simulation, so that a fault can land
// between a change and its acknowledgement.
const memoryWriteTime = time.Millisecond

// Memory is a Store that masters in one process share. Each Load counts as
// an election. The zero value is empty and ready.
type Memory struct {
	mu       sync.Mutex
	election int64
	values   map[string][]byte
}

// Load implements Store.
func (s *Memory) Load(ctx context.Context) (election int64, entries []Entry, _ error) {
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
func (s *Memory) Write(ctx context.Context, election int64, entries []Entry) error {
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
func (*Memory) Locate(key string) string { return "the entry " + key }
