package blocks

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
)

// Lose removes every block of a kind.
func (s *Store) Lose(kind Kind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range s.ofKind(kind) {
		s.remove(id)
	}
}

func (s *Store) ofKind(kind Kind) (ids []ID) {
	for group, parts := range s.groups {
		for part := range parts {
			if group.Kind == kind {
				ids = append(ids, ID{group, part})
			}
		}
	}
	return ids
}

// Corrupt flips one bit in each frame of every block of a kind, in memory or in the block's
// file. Only the checksums reveal the damage.
func (s *Store) Corrupt(kind Kind) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range s.ofKind(kind) {
		if b := *s.groups[id.Group][id.Part]; !b.damaged {
			// Corrupt a copy: readers may hold frames of the old bytes, whose checksums they
			// have verified already.
			if b.pieces != nil {
				b.data, b.pieces = b.pieces.read(0, b.size), nil
			}
			b.damaged, b.data = true, slices.Clone(b.data)
			s.groups[id.Group][id.Part], err = &b, errors.Join(err, b.flipBits())
		}
	}
	return err
}

func (b *block) flipBits() (err error) {
	r := &Segment{block: b}
	if b.path != "" {
		if r.file, err = os.OpenFile(b.path, os.O_RDWR, 0); err != nil {
			return err
		}
		r.source = r.file
		defer r.Close()
	}
	extents, err := r.read(b.extents, b.size-b.extents-int64(b.segments)*entrySize)
	if err != nil {
		return err
	}
	for e := range slices.Chunk(extents, extentSize) {
		offset := int64(order.Uint64(e))
		first, err := r.read(offset, 1)
		if err != nil {
			return err
		}
		if first[0] ^= 1; r.file != nil {
			if _, err := r.file.WriteAt(first, offset); err != nil {
				return err
			}
		}
	}
	return nil
}

// Fill makes the writes of tasks fail as if the disk were full, until free is called. Blocks
// that would have stayed in memory fail too, or a small job would never notice.
func (s *Store) Fill() (free func()) {
	s.full.Add(1)
	return func() { s.full.Add(-1) }
}

func (s *Store) injectedFull(id ID) error {
	if s.full.Load() == 0 || !slices.Contains([]Kind{Shuffle, Spill, Cache, Result}, id.Kind) {
		return nil
	}
	return fmt.Errorf("write %s: %w", id, syscall.ENOSPC)
}
