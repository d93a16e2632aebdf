package column

import (
	"cmp"
	"io"
	"slices"
)

// windowBytes is the most that one request fetches, unless one page is larger.
const windowBytes = 8 << 20

// Span is some consecutive pages of a chunk. It starts with a whole row.
type Span struct {
	Start, End int64
	// FirstRow counts from the start of the row group.
	FirstRow int64
	window   *window
}

// window coalesces the many small reads of pages into a few large reads. It covers several small spans with
// one read, or slides along a large span.
type window struct {
	source     *source
	start, end int64
	held       []byte // from start on
	// spans counts the spans that may still be read.
	spans int
}

// source is a file, with the buffers that finished windows have freed.
type source struct {
	file io.ReaderAt
	free [][]byte
}

// PlanFetches must be given all chunks before any is read. One request covers spans that lie
// at most gap bytes apart. Nothing is fetched until a Reader needs it.
func PlanFetches(file io.ReaderAt, chunks []*Chunk, gap int64) {
	var spans []*Span
	for _, c := range chunks {
		for i := range c.Spans {
			spans = append(spans, &c.Spans[i])
		}
	}
	slices.SortFunc(spans, func(a, b *Span) int { return cmp.Compare(a.Start, b.Start) })
	from := &source{file: file}
	var w *window
	for _, s := range spans {
		if w == nil || s.Start-w.end > gap || max(w.end, s.End)-w.start > windowBytes {
			w = &window{source: from, start: s.Start}
		}
		s.window, w.end = w, max(w.end, s.End)
		w.spans++
	}
}

// from returns at least n bytes from an offset, which must lie within the span. The bytes are valid until the
// next call.
func (s *Span) from(offset, n int64) ([]byte, error) {
	w := s.window
	if offset+n > w.start+int64(len(w.held)) {
		if err := w.fetch(offset, n); err != nil {
			return nil, err
		}
	}
	return w.held[offset-w.start : min(int64(len(w.held)), s.End-w.start)], nil
}

func (w *window) fetch(offset, n int64) error {
	var kept []byte
	if w.end-w.start > windowBytes { // then the window has one span, which is read in order
		kept, w.start = w.held[min(offset-w.start, int64(len(w.held))):], offset
	}
	size := int(min(w.end-w.start, max(windowBytes, n)))
	buffer := w.held
	if cap(buffer) < size {
		buffer = w.source.take(size)
	}
	w.held = append(buffer[:0], kept...)[:size]
	if read, err := w.source.file.ReadAt(w.held[len(kept):], w.start+int64(len(kept))); read < size-len(kept) {
		w.held = nil
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return nil
}

// release says that the span will not be read again.
func (s *Span) release() {
	w := s.window
	if w.spans--; w.spans == 0 && w.held != nil {
		w.source.free, w.held = append(w.source.free, w.held), nil
	}
}

// take returns the smallest free buffer that holds size bytes. If there is none, it drops the largest and
// allocates a new buffer.
func (s *source) take(size int) []byte {
	slices.SortFunc(s.free, func(a, b []byte) int { return cap(a) - cap(b) })
	if i := slices.IndexFunc(s.free, func(buffer []byte) bool { return cap(buffer) >= size }); i >= 0 {
		buffer := s.free[i]
		s.free = slices.Delete(s.free, i, i+1)
		return buffer
	}
	s.free = slices.Delete(s.free, max(len(s.free)-1, 0), len(s.free))
	return make([]byte, size+size/16) // the same column of the next row group is about as large
}
