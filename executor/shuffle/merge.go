package shuffle

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/vonk/vonk/executor/blocks"
)

// A merge reads between minMerge and maxMerge runs at once, as its memory allows. Each run is an open file.
const (
	minMerge = 32
	maxMerge = 128
)

// mergeRuns yields the records of all runs in order. If there are too many runs to read at once, it
// first merges just enough of them into longer runs.
func (s *sorter) mergeRuns(yield func(*untyped) bool) {
	width := int(min(max(s.task.Memory.Share()/2/blocks.FrameSize, minMerge), maxMerge))
	for first := 0; len(s.runs) > width; first++ {
		if first >= len(s.runs)-1 {
			first = 0
		}
		end := min(first+min(width, len(s.runs)-width+1), len(s.runs))
		some := s.runs[first:end]
		longer := s.spill(func(yield func(*untyped) bool) { s.merge(some, yield) })
		removeAll(some)
		s.runs = slices.Replace(s.runs, first, end, longer)
	}
	s.merge(s.runs, yield)
}

// merger merges sorted runs. It holds the next record of each run, unless that record is large and
// memory is short. It then keeps only the record's prefix, and reads the record again when it must.
type merger struct {
	*sorter
	heads []head
	// queue lists the runs that have a record left, by that record. With so few runs, a sorted list beats a heap.
	queue []sortKey
	// largeBytes sums the sizes of the large records in heads.
	largeBytes int64
}

// head is the next record of a run.
type head struct {
	cursor
	record *untyped
	// largeSize is zero unless the record is large, and so has a frame to itself.
	largeSize int64
	isDropped bool
}

func (s *sorter) merge(runs []*spill, yield func(*untyped) bool) {
	m := &merger{sorter: s, heads: make([]head, len(runs))}
	defer s.reserved.Release()
	for i, run := range runs {
		m.heads[i] = head{cursor: cursor{task: s.task, segment: run.open()}, record: s.recordType.New()}
		defer m.heads[i].segment.Close()
		m.queue = slices.Insert(m.queue, 0, sortKey{index: i})
		m.advanceFirst()
	}
	for len(m.queue) > 0 {
		h := &m.heads[m.queue[0].index]
		m.restore(h)
		if s.task.Poll(); !yield(h.record) {
			return
		}
		m.advanceFirst()
	}
}

// advanceFirst reads the next record of the queue's first run, and moves the run to its new place.
func (m *merger) advanceFirst() {
	key := m.queue[0]
	h := &m.heads[key.index]
	if h.largeSize > 0 {
		m.drop(h)
	}
	if !m.read(h) {
		m.queue = m.queue[1:]
		return
	}
	if m.order.Prefix != nil {
		key.prefix = m.order.Prefix(h.record)
	}
	from, to := 1, len(m.queue)
	for from < to {
		middle := (from + to) / 2
		if other := m.queue[middle]; other.prefix < key.prefix || other.prefix == key.prefix && m.precedes(other.index, key.index) {
			from = middle + 1
		} else {
			to = middle
		}
	}
	copy(m.queue, m.queue[1:from])
	m.queue[from-1] = key
	m.dropIfShort(h)
}

// precedes compares the records of two runs, of which the second's is in memory.
func (m *merger) precedes(a, b int) bool {
	h := &m.heads[a]
	m.restore(h)
	order := m.order.Compare(h.record, m.heads[b].record)
	m.dropIfShort(h)
	return order < 0 || order == 0 && a < b
}

func (m *merger) read(h *head) bool {
	before := m.task.Buffered
	if !h.next(m.recordType.codec, h.record) {
		return false
	}
	if h.largeSize, h.isDropped = 0, false; h.frameSize > largeFrame {
		h.largeSize = m.task.Buffered - before
		m.largeBytes += h.largeSize
	}
	return true
}

func (m *merger) restore(h *head) {
	if h.isDropped {
		h.nextFrame--
		m.read(h)
	}
}

func (m *merger) dropIfShort(h *head) {
	if h.largeSize > 0 && (m.largeBytes > m.task.Memory.Share()/2 || !m.reserved.Fit(m.largeBytes)) {
		m.drop(h)
	}
}

func (m *merger) drop(h *head) {
	reflect.NewAt(m.recordType.Reflect, unsafe.Pointer(h.record)).Elem().SetZero()
	m.largeBytes, h.isDropped = m.largeBytes-h.largeSize, true
}
