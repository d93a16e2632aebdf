package textfile

import (
	"fmt"
	"io"
	"iter"
	"strings"
	"unsafe"
)

const bufferSize = 64 << 10

// Lines reads the lines of a split. A line ends with LF, CRLF, CR or the file.
//
// Lines are cut from buffers that are never reused, so they cost no copy and may
// be kept. Each keeps its whole buffer alive.
type Lines struct {
	opened  *Opened
	source  io.Reader
	maxLine int64
	// rest is what has been read and not returned, and starts at offset. Lines
	// that start at end or later belong to another split.
	rest        string
	offset, end int64
	// lineStart is the offset of the line last returned.
	lineStart int64
	// lf and cr are the indexes of the first LF and CR in rest. Each is len(rest) if there is none, or
	// negative if not yet searched for. Caching both makes the search linear for any mix of line ends.
	lf, cr int
	atEOF  bool
	err    error
}

// NewLines starts at the split's first line. Outcome says if the lines ended early.
func (o *Opened) NewLines() *Lines {
	start, end := o.Bounds()
	// A line starts exactly at start only if the previous byte ends a line, so reading begins one byte early.
	l := o.linesFrom(max(start-1, 0), end)
	if start > 0 {
		l.skipLine()
	}
	return l
}

func (o *Opened) linesFrom(offset, end int64) *Lines {
	return &Lines{opened: o, source: o.Text(offset), maxLine: o.options.MaxLine, offset: offset, end: end}
}

// Lines yields the split's lines with their offsets.
func (o *Opened) Lines() iter.Seq2[int64, string] {
	return func(yield func(int64, string) bool) {
		l := o.NewLines()
		for line, ok := l.Next(); ok; line, ok = l.Next() {
			if !yield(l.lineStart, line) {
				return
			}
		}
	}
}

// Offset returns where the line last returned starts.
func (l *Lines) Offset() int64 { return l.lineStart }

// Next returns the next line, without its end.
func (l *Lines) Next() (line string, ok bool) {
	for l.offset < l.end && l.err == nil {
		length, width, whole := l.scan()
		if l.lineStart = l.offset; int64(length) > l.maxLine {
			l.err = l.opened.Fail(l.offset, fmt.Errorf("the line is over files.maxLineBytes (%d bytes)", l.maxLine))
			_ = l.opened.keepFirst(&l.opened.contentErr, l.err)
		} else if whole {
			line = l.rest[:length]
			l.advance(length + width)
			return line, length+width > 0
		} else {
			l.fill()
		}
	}
	return "", false
}

// skipLine discards a line without buffering it, and stops at the end of the split.
func (l *Lines) skipLine() {
	for l.offset < l.end && l.err == nil {
		length, width, whole := l.scan()
		if whole {
			l.advance(length + width)
			return
		}
		l.advance(length)
		l.fill()
	}
}

// scan returns the length of the first line of rest, and the width of its line end. whole is false if more
// input could lengthen either.
func (l *Lines) scan() (length, width int, whole bool) {
	if l.lf < 0 {
		l.lf = indexOrLen(l.rest, '\n')
	}
	if l.cr < 0 {
		l.cr = indexOrLen(l.rest, '\r')
	}
	switch {
	case l.lf < l.cr:
		return l.lf, 1, true
	case l.cr == len(l.rest):
		return l.cr, 0, l.atEOF
	case l.cr == len(l.rest)-1:
		return l.cr, 1, l.atEOF
	case l.lf == l.cr+1:
		return l.cr, 2, true
	}
	return l.cr, 1, true
}

func indexOrLen(s string, c byte) int {
	if i := strings.IndexByte(s, c); i >= 0 {
		return i
	}
	return len(s)
}

func (l *Lines) advance(n int) {
	l.rest, l.offset, l.lf, l.cr = l.rest[n:], l.offset+int64(n), l.lf-n, l.cr-n
}

func (l *Lines) fill() {
	buffer := make([]byte, max(l.opened.bufferSize, 2*len(l.rest)))
	n := copy(buffer, l.rest)
	for n < len(buffer) && !l.atEOF && l.err == nil {
		read, err := l.source.Read(buffer[n:])
		n += read
		// Only io.EOF itself is the end. A decompressor's ErrUnexpectedEOF means a truncated file.
		if l.atEOF = err == io.EOF; !l.atEOF {
			l.err = err
		}
	}
	l.rest, l.lf, l.cr = unsafe.String(unsafe.SliceData(buffer), n), -1, -1
}
