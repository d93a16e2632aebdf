package blocks

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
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
		// Corrupt a copy: readers may hold frames of the old bytes, whose checksums they
		// have verified already.
		b := *s.groups[id.Group][id.Part]
		if b.pieces != nil {
			b.data, b.pieces = b.pieces.read(0, b.size), nil
		}
		b.data = slices.Clone(b.data)
		s.groups[id.Group][id.Part], err = &b, errors.Join(err, b.flipBits())
		if mirror := s.mirror(id); mirror != nil && mirror.Has(id) {
			err = errors.Join(err, mirror.add(id, &b))
		}
	}
	return err
}

// flipBits skips the frames that are damaged already, so that it never flips a bit back.
func (b *block) flipBits() (err error) {
	r := &Segment{block: b}
	if b.path != "" {
		if r.file, err = os.OpenFile(b.path, os.O_RDWR, 0); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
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
		frame, err := r.read(offset, int64(order.Uint32(e[8:])))
		if err != nil {
			return err
		} else if crc32.Checksum(frame, castagnoli) != order.Uint32(e[12:]) {
			continue
		}
		if frame[0] ^= 1; r.file != nil {
			if _, err := r.file.WriteAt(frame[:1], offset); err != nil {
				return err
			}
		}
	}
	return nil
}

// Lose removes every map output in the folder.
func (f *Folder) Lose() { f.contents().Lose(Shuffle) }

// Corrupt damages every map output in the folder, as Store.Corrupt does.
func (f *Folder) Corrupt() error { return f.contents().Corrupt(Shuffle) }

// contents returns a store that lists the folder's finished outputs.
func (f *Folder) contents() *Store {
	if f.memory != nil {
		return f.memory
	}
	s := newStore(Config{})
	names, _ := fs.Glob(os.DirFS(f.path), "*/*") // the pattern is valid
	for _, name := range names {
		id := ID{Group: Group{Kind: Shuffle}}
		if _, err := fmt.Sscanf(name, "%d/%d", &id.Owner, &id.Part); err != nil {
			continue
		}
		if r, err := f.open(id, 0); err == nil {
			r.Close()
			r.block.path = filepath.Join(f.path, name)
			_ = s.add(id, r.block) // only a closed or full store refuses
		}
	}
	return s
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
