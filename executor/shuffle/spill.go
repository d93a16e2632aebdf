package shuffle

import (
	"iter"
	"math/bits"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/internal/keyhash"
)

const (
	spillBits  = 4
	spillParts = 1 << spillBits
	// maxSpillDepth ends the dividing of keys whose hashes are all but equal.
	maxSpillDepth = 12
)

// spill is a temporary block of records. The block is made when the first record is
// written, and finished when it is first read.
type spill struct {
	task     *executor.Task
	records  recordType
	segments int
	id       blocks.ID
	writer   *Writer[untyped]
}

func (s *spill) used() bool { return s.id != blocks.ID{} }

func (s *spill) write(segment int, record *untyped) {
	if !s.used() {
		s.id = s.task.NewSpill()
		s.writer = NewWriter(s.task, s.records.codec, s.id, s.segments)
	}
	s.writer.Write(segment, record)
}

func (s *spill) finish() {
	if s.writer != nil {
		s.task.Metrics.SpillBytes += s.writer.Commit()
		s.writer = nil
	}
}

func (s *spill) read(segment int) iter.Seq[*untyped] {
	s.finish()
	return func(yield func(*untyped) bool) {
		if s.used() {
			DecodeUntyped(s.task, s.records.codec, s.task.LocalFrames(s.id, segment), new(int64), s.records.New(), yield)
		}
	}
}

func (s *spill) remove() {
	if s.used() {
		s.task.Blocks.Remove(s.id)
	}
}

// hashSpill divides entries into spillParts by the next bits of their keys' ranks.
type hashSpill struct {
	spill
	keyed *entryType
	depth int
	// firstKeys has a copy of each part's first key, and severalKeys says that another has followed.
	firstKeys   [spillParts]*untyped
	severalKeys [spillParts]bool
}

func newHashSpill(t *executor.Task, keyed *entryType, depth int) *hashSpill {
	return &hashSpill{spill: spill{task: t, records: keyed.entry, segments: spillParts}, keyed: keyed, depth: depth}
}

// add always returns true, so that it can consume a sequence.
func (s *hashSpill) add(entry *untyped) bool {
	s.addHashed(entry, s.keyed.hash(entry))
	return true
}

func (s *hashSpill) addAll(entries keyhash.Column, hashes []uint64) {
	for i, hash := range hashes {
		s.addHashed(recordAt(entries, i), hash)
	}
}

func (s *hashSpill) addHashed(entry *untyped, hash uint64) {
	part := bits.RotateLeft64(rankOf(hash), spillBits*(s.depth+1)) % spillParts
	if first := s.firstKeys[part]; first == nil {
		s.firstKeys[part] = s.keyed.key.New()
		s.keyed.key.Assign(s.firstKeys[part], entry)
	} else if !s.severalKeys[part] {
		s.severalKeys[part] = !s.keyed.equalKeys(unsafe.Pointer(first), unsafe.Pointer(entry))
	}
	s.write(int(part), entry)
}

func (s *hashSpill) hasOneKey(part int) bool { return s.firstKeys[part] != nil && !s.severalKeys[part] }
