package parquetfile

import (
	"cmp"
	"io"
	"slices"
)

const (
	// windowBytes is the most that one request fetches, and that one column holds in memory.
	windowBytes = 8 << 20
	// gapBytes is the most of other columns that is fetched to save a request.
	gapBytes = 16 << 10
)

// window turns the many small reads of pages into few large ones. It covers several small
// chunks with one read, or slides along a large one.
type window struct {
	file       io.ReaderAt
	start, end int64
	held       []byte // from start on
}

func shareWindows(file io.ReaderAt, chunks []*chunk) {
	slices.SortFunc(chunks, func(a, b *chunk) int { return cmp.Compare(a.start, b.start) })
	var w *window
	for _, c := range chunks {
		if w == nil || c.start-w.end > gapBytes || c.end-w.start > windowBytes {
			w = &window{file: file, start: c.start}
		}
		c.window, w.end = w, max(w.end, c.end)
	}
}

func (w *window) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) && err == nil {
		if at := offset + int64(n) - w.start; at >= 0 && at < int64(len(w.held)) {
			n += copy(p[n:], w.held[at:])
		} else {
			err = w.fetch(offset + int64(n))
		}
	}
	return n, err
}

func (w *window) fetch(offset int64) error {
	if offset >= w.end {
		return io.EOF
	}
	if offset < w.start || offset-w.start >= windowBytes {
		w.start = offset
	}
	size := int(min(w.end-w.start, windowBytes))
	w.held = slices.Grow(w.held[:0], size)[:size]
	if n, err := w.file.ReadAt(w.held, w.start); n < size {
		w.held = nil
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return nil
}
