package csvfile

import (
	"iter"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/csvfile/internal/syntax"
)

const (
	// headerLines is how far down a header is looked for, and headBytes how far in.
	headerLines = 100
	headBytes   = 1 << 20
	// sampleRows is how many rows are inspected to learn a file's conventions.
	sampleRows = 100
)

// head is the start of a file. Every split reads the same head, so all splits agree on the separator and the
// header.
type head struct {
	text string
	// whole says that text is the entire file.
	whole bool
}

func readHead(in *input, lines int) (head, error) {
	for !in.atEOF && len(in.text) < headBytes && max(strings.Count(in.text, "\n"), strings.Count(in.text, "\r")) < lines {
		if err := in.fill(); err != nil {
			return head{}, err
		}
	}
	return head{in.text, in.atEOF}, nil
}

// row is a record in the head.
type row struct {
	syntax.Record
	syntax *syntax.Syntax
	// start is the row's offset, and next is the offset of the following row.
	start, next int
	// belowBlank says that the previous row is blank.
	belowBlank bool
}

// rowAt parses the row at an offset. ok is false if the row continues past the head.
func (h head) rowAt(s *syntax.Syntax, start int) (r row, ok bool) {
	r = row{syntax: s, start: start}
	end := start + s.Parse(h.text[start:], &r.Record)
	r.next = h.afterLineEnd(end)
	return r, end < len(h.text) || h.whole
}

func (h head) afterLineEnd(i int) int {
	if strings.HasPrefix(h.text[i:], "\r\n") {
		return i + 2
	}
	return min(i+1, len(h.text))
}

// lines yields the number and offset of each line, ignoring quotes.
func (h head) lines() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for number, start := 1, 0; start < len(h.text) && yield(number, start); number++ {
			n := strings.IndexAny(h.text[start:], "\r\n")
			if n < 0 {
				return
			}
			start = h.afterLineEnd(start + n)
		}
	}
}

// sample returns the first rows from an offset on, without the blank ones.
func (h head) sample(s *syntax.Syntax, start int) (rows []row) {
	for blank := false; start < len(h.text) && len(rows) < sampleRows; {
		r, ok := h.rowAt(s, start)
		if !ok {
			break
		}
		if r.belowBlank, blank, start = blank, r.Empty(), r.next; !blank {
			rows = append(rows, r)
		}
	}
	return rows
}

// sepLine parses Excel's first line "sep=;", which declares the separator. It returns zeros if the file has no
// such line.
func (h head) sepLine() (separator byte, next int) {
	const n = len("sep=;")
	if len(h.text) < n || !strings.EqualFold(h.text[:n-1], "sep=") || checkSeparator(rune(h.text[n-1])) != nil ||
		len(h.text) > n && h.text[n] != '\r' && h.text[n] != '\n' {
		return 0, 0
	}
	return h.text[n-1], h.afterLineEnd(n)
}

func (h head) blank(start int) bool {
	return h.whole && strings.Trim(h.text[start:], usualSeparators+" \r\n") == ""
}

// extent counts the cells up to the last that has text.
func (r row) extent() int {
	for i, c := range slices.Backward(r.Cells) {
		if c.Text != "" {
			return i + 1
		}
	}
	return 0
}

func (r row) filled() (n int) {
	for _, c := range r.Cells {
		if c.Text != "" {
			n++
		}
	}
	return n
}

func (r row) hasNumber() bool {
	return slices.ContainsFunc(r.Cells, func(c syntax.Cell) bool { return isNumber(c.Text) })
}
