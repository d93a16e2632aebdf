package syntax

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unsafe"
)

// MaxCells bounds the memory that a record of bare separators can take.
const MaxCells = 1 << 20

// Cell is a cell's text, without its quotes and escapes.
type Cell struct {
	Text   string
	Quoted bool
}

// Flaw is what is wrong with a record's syntax.
type Flaw uint8

// The flaws.
const (
	NoFlaw Flaw = iota
	// AfterQuote is text between a closing quote and the next separator.
	AfterQuote
	// Unclosed is a quote that is still open at the end of the text.
	Unclosed
	TooManyCells
)

// Record is one record. Its cells are not to be trusted if it has a flaw.
type Record struct {
	Cells []Cell
	Flaw  Flaw
}

// Empty reports whether no cell has any text.
func (r *Record) Empty() bool {
	for _, c := range r.Cells {
		if c.Text != "" {
			return false
		}
	}
	return r.Flaw == NoFlaw
}

// Parse reads the first record of text into r, and returns its length without its line end. If that length is
// len(text), the record may be incomplete.
func (s *Syntax) Parse(text string, r *Record) int {
	cells := r.Cells[:0]
	r.Flaw = NoFlaw
	for i := 0; ; i++ {
		var cell Cell
		if i < len(text) && s.classes[text[i]] != ordinary {
			for i < len(text) && s.classes[text[i]] == space {
				i++
			}
			if i < len(text) && s.classes[text[i]] == quote {
				var closed bool
				if cell, i, closed = s.quoted(text, i+1); !closed {
					r.Cells, r.Flaw = cells, Unclosed
					return len(text)
				}
			}
		}
		start := i
		// This searches 8 bytes at a time, since a byte loop over a short cell mispredicts its last branch.
		for ; i+8 <= len(text); i += 8 {
			if marks := s.mayEndCell(text[i : i+8]); marks != 0 {
				i += bits.TrailingZeros64(marks) / 8
				break
			}
		}
		for i < len(text) && s.classes[text[i]] < separator {
			i++
		}
		end := i
		for end > start && s.classes[text[end-1]] == space {
			end--
		}
		if !cell.Quoted {
			cell.Text = text[start:end]
		} else if end > start {
			r.Flaw = AfterQuote
		}
		if len(cells) < MaxCells {
			cells = append(cells, cell)
		} else {
			r.Flaw = TooManyCells
		}
		if i == len(text) || s.classes[text[i]] == lineEnd {
			r.Cells = cells
			return i
		}
	}
}

// mayEndCell searches 8 bytes for the separator, or a control character up to CR. The lowest set bit of the
// result lies in the first such byte.
func (s *Syntax) mayEndCell(text string) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	word := binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(text), 8))
	separators := word ^ ones*uint64(s.Separator)
	return ((separators-ones)&^separators | (word-ones*('\r'+1))&^word) & highs
}

// quoted reads a cell from just after its opening quote to just after its closing one.
func (s *Syntax) quoted(text string, start int) (cell Cell, next int, closed bool) {
	escapes := false
	for i := start; i < len(text); i += 2 {
		n := s.indexMark(text[i:])
		if n < 0 {
			break
		}
		if i += n; text[i] == '"' && !strings.HasPrefix(text[i+1:], `"`) {
			if escapes {
				return Cell{s.unescape(text[start:i]), true}, i + 1, true
			}
			return Cell{text[start:i], true}, i + 1, true
		}
		escapes = true
	}
	return Cell{}, len(text), false
}

func (s *Syntax) indexMark(text string) int {
	if s.Backslash {
		return strings.IndexAny(text, `"\`)
	}
	return strings.IndexByte(text, '"')
}

// unescape leaves a backslash that escapes nothing as it is.
func (s *Syntax) unescape(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for i := s.indexMark(text); i >= 0; i = s.indexMark(text) {
		b.WriteString(text[:i])
		if next := text[i+1]; next != '"' && next != '\\' {
			b.WriteByte(text[i])
		}
		b.WriteByte(text[i+1])
		text = text[i+2:]
	}
	b.WriteString(text)
	return b.String()
}
