package shuffle

import (
	"iter"
	"math/bits"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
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

// hashSpill divides entries into spillParts by key, differently at each depth.
type hashSpill[K comparable, V any] struct {
	spill[Entry[K, V]]
	hash  func(*K) uint64
	depth int
}

func newHashSpill[K comparable, V any](t *executor.Task, k Keyed[K, V], depth int) *hashSpill[K, V] {
	return &hashSpill[K, V]{spill[Entry[K, V]]{task: t, codec: k.Entry, segments: spillParts}, k.Hash, depth}
}

// add multiplies the hash, so that the part depends on all its bits: the high
// ones are the same throughout a partition, and the low ones must stay varied
// for the table that reads the part.
func (s *hashSpill[K, V]) add(e *Entry[K, V]) {
	s.write(int(bits.RotateLeft64(s.hash(&e.Key)*0x9e3779b97f4a7c15, spillBits*(s.depth+1))%spillParts), e)
}

func (s *hashSpill[K, V]) writeAll(entries []Entry[K, V]) {
	for i := range entries {
		s.add(&entries[i])
	}
}
