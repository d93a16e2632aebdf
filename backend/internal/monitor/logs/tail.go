package logs

import (
	"bytes"
	"sync"
)

// tailSize is the least that a Tail keeps. It holds up to twice as much.
const tailSize = 512 << 10

// Tail keeps the end of a log in memory, for output that goes to no file. The
// zero value is ready, and safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	text []byte
	// first is the offset of text in the log, and so the number of bytes discarded.
	first int64
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, p...); len(t.text) > 2*tailSize {
		drop := len(t.text) - tailSize
		t.text, t.first = bytes.Clone(t.text[drop:]), t.first+int64(drop)
	}
	return len(p), nil
}

// Follow adds a page that was read forward from another log, so that offsets are the same in both. If the
// page does not start at the Tail's end, the Tail drops the text that it has.
func (t *Tail) Follow(p Page) {
	t.mu.Lock()
	if p.Start != t.first+int64(len(t.text)) {
		t.text, t.first = nil, p.Start
	}
	t.mu.Unlock()
	_, _ = t.Write(p.Text) // it cannot fail
}

// Page returns one page of the text that is still in memory.
func (t *Tail) Page(at Place) (Page, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return readPage(bytes.NewReader(t.text), t.first, t.first+int64(len(t.text)), at)
}
