package csvfile

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"

	"github.com/vonk/vonk/rdd/csvfile/internal/syntax"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/textfile"
)

const bufferSize = 64 << 10

// input is a window on a file's text. Its buffers are never reused, so a cell costs no
// copy and may be kept.
type input struct {
	split  format.Split
	source io.Reader
	// text has been read and not yet consumed, and starts at offset.
	text   string
	offset int64
	atEOF  bool
	// end is the end of the split. Records that start there or later belong to the next split.
	end int64
}

// fill reads more text. It at least doubles the buffer, so that a long record is parsed again only a few
// times.
func (in *input) fill() error {
	buffer := make([]byte, max(int(min(bufferSize, 4*in.split.Size()+1)), 2*len(in.text)))
	n := copy(buffer, in.text)
	for n < len(buffer) && !in.atEOF {
		read, err := in.source.Read(buffer[n:])
		n += read
		// Only io.EOF itself is the end. A decompressor's ErrUnexpectedEOF means a truncated file.
		if in.atEOF = err == io.EOF; err != nil && !in.atEOF {
			return err
		}
	}
	in.text = unsafe.String(unsafe.SliceData(buffer), n)
	return nil
}

func (in *input) advance(n int) { in.text, in.offset = in.text[n:], in.offset+int64(n) }

// seekRecord moves from the head of the file to the split's first record.
func (in *input) seekRecord(t *table) error {
	start, _ := in.split.Bounds()
	if start <= t.start {
		in.advance(int(t.start))
		return nil
	}
	hint := in.split.Hint()
	if len(hint) != 1 {
		return errors.New("the file was divided without a survey of its quotes")
	}
	if start <= int64(len(in.text)) {
		in.advance(int(start))
	} else {
		in.source, in.text, in.offset = in.split.Text(start), "", start
	}
	for state := syntax.State(hint[0]); ; {
		var n int
		n, state = t.syntax.Skip(state, in.text)
		if in.advance(n); state == syntax.RecordStart || in.offset >= in.end || in.atEOF {
			return nil
		}
		if err := in.fill(); err != nil {
			return err
		}
	}
}

// next parses a record, and returns its offset and its raw text. The offset is negative at the end of the
// split.
func (in *input) next(s *syntax.Syntax, r *syntax.Record) (offset int64, raw string, err error) {
	for in.offset < in.end && (in.text != "" || !in.atEOF) {
		switch n := s.Parse(in.text, r); {
		case int64(n) > in.split.MaxRecordBytes():
			return -1, "", in.split.Fail(in.offset, textfile.Damaged(tooLong(s, in.text[:in.split.MaxRecordBytes()])))
		case n < len(in.text) || in.atEOF:
			offset, raw = in.offset, in.text[:n]
			if in.advance(min(n+1, len(in.text))); n > 0 {
				return offset, raw, nil
			}
		default:
			if err := in.fill(); err != nil {
				return -1, "", err
			}
		}
	}
	return -1, "", nil
}

func tooLong(s *syntax.Syntax, allowed string) error {
	var r syntax.Record
	s.Parse(allowed, &r)
	if r.Flaw == syntax.Unclosed {
		return fmt.Errorf("a quote is not closed within files.maxLineBytes (%d bytes)%s", len(allowed), quotingAdvice(allowed))
	}
	return fmt.Errorf("the record is over files.maxLineBytes (%d bytes)", len(allowed))
}

// rejectFlawed reports a record with bad syntax. A stray quote that spans a line end cannot be skipped, since
// it may have swallowed any number of good records.
func rejectFlawed(s format.Split, offset int64, raw string, flaw syntax.Flaw) error {
	if strings.ContainsAny(strings.TrimRight(raw, "\r\n"), "\r\n") {
		return s.Fail(offset, textfile.Damaged(describeFlaw(raw, flaw)))
	}
	return s.Reject(offset, describeFlaw(raw, flaw))
}

func describeFlaw(raw string, flaw syntax.Flaw) error {
	switch flaw {
	case syntax.Unclosed:
		return errors.New("a quote is never closed" + quotingAdvice(raw))
	case syntax.AfterQuote:
		return errors.New("a cell goes on after its closing quote" + quotingAdvice(raw))
	}
	return fmt.Errorf("the record has over %d cells", syntax.MaxCells)
}

func quotingAdvice(raw string) string {
	if strings.Contains(raw, `\"`) {
		return `: if quotes are written as \", set csvfile.Reader's Quoting to BackslashQuotes`
	}
	return `: write a quote within quotes as "", or set csvfile.Reader's Quoting to NoQuotes if quotes mean nothing in this file`
}
