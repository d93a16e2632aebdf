package shuffle

import (
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
)

// spill is a temporary block of records. The block is made when the first record is
// written, and finished when it is first read.
type spill struct {
	task     *executor.Task
	records  recordType
	segments int
	id       blocks.ID
	writer   *Writer[untyped]
	// size is the bytes of the finished block.
	size int64
}

func (s *spill) used() bool { return s.id != blocks.ID{} }

func (s *spill) write(segment int, record *untyped) {
	if !s.used() {
		s.start()
	}
	s.writer.Write(segment, record)
}

func (s *spill) start() {
	s.id = s.task.NewSpill()
	s.writer = NewWriter(s.task, s.records.codec, s.id, s.segments)
}

func (s *spill) finish() {
	if s.writer != nil {
		s.size, s.writer = s.writer.Commit(), nil
		s.task.Metrics.SpillBytes += s.size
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

// open returns the only segment of a used spill, for cursors. The caller closes it.
func (s *spill) open() *blocks.Segment {
	s.finish()
	segment, err := s.task.Blocks.Open(s.id, 0)
	checkScratch(s.task, err)
	return segment
}

func (s *spill) remove() {
	if s.used() {
		s.task.Blocks.Remove(s.id)
	}
}
