package textfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"unsafe"
)

const bufferSize = 64 << 10

// ErrLongLine is in the error for a line over the limit.
var ErrLongLine = errors.New("over files.maxLineBytes")

// Lines reads the lines of a split. A line ends with LF, CRLF, CR or the file.
//
// Lines are cut from buffers that are never reused, so they cost no copy and may
// be kept. Each keeps its whole buffer alive.
type Lines struct {
	// Buffered counts the bytes read. The caller may reset it.
	Buffered int64

	split   Split
	file    *opened
	source  io.Reader
	maxLine int64
	// bufferSize is a field for the sake of tests.
	bufferSize int
	// rest is what has been read and not returned, and starts at offset. Lines
	// that start at end or later belong to another split.
	rest        string
	offset, end int64
	// lineStart is the offset of the line last returned.
	lineStart int64
	// lf and cr are the first of each in rest, len(rest) if there is none, or
	// negative if that is not known. Keeping both makes the search linear for
	// any mix of line ends.
	lf, cr int
	atEOF  bool
	err    error
}

// Open starts reading a split, whose lines may be at most maxLine bytes long.
func (s Split) Open(maxLine int64) (*Lines, error) { return s.openWith(maxLine, bufferSize) }

func (s Split) openWith(maxLine int64, bufferSize int) (*Lines, error) {
	file, err := s.open()
	if err != nil {
		return nil, err
	}
	l := &Lines{split: s, file: file, maxLine: maxLine, bufferSize: int(min(int64(bufferSize), 4*s.Size+1))}
	switch mark, splittable := file.splittable(); {
	case splittable:
		// A line starts at Start only if one ends just before it.
		l.offset, l.end = max(s.Start-1, mark), s.End
		l.source = io.NewSectionReader(file, l.offset, s.Size-l.offset)
		if s.Start > mark {
			l.skipLine()
		}
	case s.Start == 0: // and the file's other splits have no lines
		l.end = math.MaxInt64
		l.source, l.err = file.text()
	}
	return l, nil
}

// Close releases the file.
func (l *Lines) Close() { l.file.close() }

// Err returns why Next stopped early, if it did.
func (l *Lines) Err() error {
	switch {
	case l.err == nil:
		return nil
	case errors.Is(l.err, ErrLongLine):
		return fmt.Errorf("%s: %w", l.Position(), l.err)
	}
	return fmt.Errorf("reading %s: %w", l.split.Path, l.err)
}

// Next returns the next line, without its end.
func (l *Lines) Next() (line string, ok bool) {
	for l.offset < l.end && l.err == nil {
		length, width, whole := l.scan()
		if l.lineStart = l.offset; int64(length) > l.maxLine {
			l.err = fmt.Errorf("the line is %w (%d bytes)", ErrLongLine, l.maxLine)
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

// skipLine keeps nothing of the line, and gives up at the end of the split.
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

// scan measures the first line of rest and its end. It is not whole if more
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
	buffer := make([]byte, max(l.bufferSize, 2*len(l.rest)))
	n := copy(buffer, l.rest)
	for n < len(buffer) && !l.atEOF && l.err == nil {
		read, err := l.source.Read(buffer[n:])
		n += read
		// Only the bare EOF: a decompressor's ErrUnexpectedEOF is a cut-off file.
		if l.atEOF = err == io.EOF; !l.atEOF {
			l.err = err
		}
	}
	l.Buffered += int64(n - len(l.rest))
	l.rest, l.lf, l.cr = unsafe.String(unsafe.SliceData(buffer), n), -1, -1
}

// Position names the line last returned, as "file:12". It reads the file again
// up to there, so it is for errors only.
func (l *Lines) Position() string {
	again, err := Split{l.split.File, 0, l.split.Size}.Open(0)
	if err != nil {
		return fmt.Sprintf("%s at byte %d", l.split.Path, l.lineStart)
	}
	defer again.Close()
	number := 1
	for again.end = l.lineStart; again.offset < again.end && again.err == nil && (!again.atEOF || again.rest != ""); number++ {
		again.skipLine()
	}
	return fmt.Sprintf("%s:%d", l.split.Path, number)
}
