package shuffle

import (
	"iter"
	"math/bits"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/keyhash"
)

const (
	spillBits  = 4
	spillParts = 1 << spillBits
	// maxSpillDepth ends the dividing of keys whose hashes are all but equal.
	maxSpillDepth = 12
)

// spill is a temporary block of records, made when the first is written and
// finished when it is first read.
type spill[T any] struct {
	task     *executor.Task
	codec    codec.Codec[T]
	segments int
	id       blocks.ID
	writer   *Writer[T]
}

func (s *spill[T]) used() bool { return s.id != blocks.ID{} }

func (s *spill[T]) write(segment int, record *T) {
	if !s.used() {
		s.id = s.task.NewSpill()
		s.writer = NewWriter(s.task, s.codec, s.id, s.segments)
	}
	s.writer.Write(segment, record)
}

func (s *spill[T]) finish() {
	if s.writer != nil {
		s.task.Metrics.SpillBytes += s.writer.Commit()
		s.writer = nil
	}
}

func (s *spill[T]) read(segment int) iter.Seq[T] {
	if s.finish(); !s.used() {
		return func(func(T) bool) {}
	}
	return Decode(s.task, s.codec, s.task.LocalFrames(s.id, segment), new(int64))
}

func (s *spill[T]) remove() {
	if s.used() {
		s.task.Blocks.Remove(s.id)
	}
}

// hashSpill divides entries into spillParts by the next bits of their keys' ranks.
type hashSpill[K comparable, V any] struct {
	spill[Entry[K, V]]
	key   *keyhash.Key
	depth int
	// first is each part's first key, and keys says whether it has had no key, one, or more.
	first [spillParts]K
	keys  [spillParts]uint8
}

func newHashSpill[K comparable, V any](t *executor.Task, k Keyed[K, V], depth int) *hashSpill[K, V] {
	return &hashSpill[K, V]{spill: spill[Entry[K, V]]{task: t, codec: k.Entry, segments: spillParts}, key: k.key, depth: depth}
}

func (s *hashSpill[K, V]) add(e *Entry[K, V]) { s.addHashed(e, s.key.Hash(unsafe.Pointer(&e.Key))) }

func (s *hashSpill[K, V]) addHashed(e *Entry[K, V], hash uint64) {
	part := bits.RotateLeft64(rankOf(hash), spillBits*(s.depth+1)) % spillParts
	if s.keys[part] == 0 {
		s.first[part], s.keys[part] = e.Key, 1
	} else if s.keys[part] == 1 && s.first[part] != e.Key {
		s.keys[part] = 2
	}
	s.write(int(part), e)
}

func (s *hashSpill[K, V]) oneKey(part int) bool { return s.keys[part] == 1 }

func (s *hashSpill[K, V]) addAll(entries []Entry[K, V], hashes []uint64) {
	for i, hash := range hashes {
		s.addHashed(&entries[i], hash)
	}
}
