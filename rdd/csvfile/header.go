package csvfile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/csvfile/internal/syntax"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/pathcolumn"
)

// Header reads the columns of files for which there is no struct: one record for each
// file that is not blank. Pass them to a Reader[format.Row] with the same options.
//
// Every column is of kind String, so that 007 stays 007. One without a name is called
// _c0, _c1 and so on by its place, and a second "id" is called id_2. The columns in the
// file's path come last, with kinds of their own.
//
// A first line that may be a row of data, a comment or a title is refused, unless HeaderLine or
// NoHeader says what it is.
type Header struct {
	Separator  rune
	Quoting    Quoting
	HeaderLine int
	// NoHeader says that the file has no header, so that every column is named by its place.
	NoHeader bool
}

func (h Header) reader() reader {
	return Reader[format.Row]{
		Separator: h.Separator, Quoting: h.Quoting, HeaderLine: h.HeaderLine, NoHeader: h.NoHeader,
		Columns: make([]format.Column, 1),
	}.untyped()
}

// Check refuses an option.
func (h Header) Check() error { return h.reader().check() }

// CheckCondition implements format.Filterer. A condition only leaves out the files whose path it rules out.
func (Header) CheckCondition(format.Condition) error { return nil }

// Read yields the file's columns from its first split.
func (h Header) Read(s format.Split, yield func([]format.Column) bool) error {
	if start, end := s.Bounds(); start > 0 || end == 0 {
		return nil
	}
	_, t, err := h.reader().search(nil).open(s)
	if t == nil {
		return err
	}
	columns := make([]format.Column, len(t.names))
	for i, name := range t.names {
		columns[i] = format.Column{Name: strings.Clone(name), Kind: format.String}
	}
	yield(pathcolumn.AppendTo(columns, s))
	return nil
}

// shape is a file's first rows, parsed with one candidate separator.
type shape struct {
	rows []row
	// width is the commonest number of cells below any title, and count how many rows have it.
	width, count int
}

func shapeOf(rows []row) shape {
	s, most := shape{rows: rows}, 0
	below := rows[(len(rows)-1)/2:]
	for _, r := range below {
		if n := countWidth(below, len(r.Cells)); n > most || n == most && n > 0 && len(r.Cells) > s.width {
			s.width, most = len(r.Cells), n
		}
	}
	if s.width > 1 {
		s.count = countWidth(rows, s.width)
	}
	return s
}

// compare ranks candidate separators. The best leaves the fewest rows with an unusual width. Counting the rows
// of the usual width instead would favour a separator that mistakes the lines of a quoted cell for rows. A tie
// goes to a separator that does not cut a quoted cell of the first row, and then to a tab, which is seldom there by chance.
func (s shape) compare(other shape) int {
	rank := func(s shape) []int {
		first, fit, keepsQuotes, isTab := s.rows[0], math.MinInt, 0, 0
		if s.count > 0 {
			if first.Flaw == syntax.NoFlaw && !slices.ContainsFunc(first.Cells, hasUnpairedQuote) {
				keepsQuotes = 1
			}
			if fit = s.count - len(s.rows); first.syntax.Separator == '\t' {
				isTab = 1
			}
		}
		if first.Flaw != syntax.NoFlaw {
			return []int{fit, keepsQuotes, isTab, 0}
		}
		return []int{fit, keepsQuotes, isTab, max(len(first.Cells), min(s.count, 1)*s.width)}
	}
	return slices.Compare(rank(other), rank(s))
}

func hasUnpairedQuote(c syntax.Cell) bool { return !c.Quoted && strings.Count(c.Text, `"`)%2 == 1 }

// guess finds the header by the shape of the rows alone. It returns the zero row if all rows are blank.
func (q headerSearch) guess(h head, syntaxes []*syntax.Syntax, start int) (row, *headError) {
	if q.line != 0 {
		from := start
		start = len(h.text)
		for number, offset := range h.lines() {
			if number == q.line {
				start = offset
				break
			}
		}
		if start == len(h.text) {
			return row{}, &headError{from, fmt.Errorf("the file has no line %d (within 1 MiB) to be the header", q.line)}
		}
	}
	var shapes []shape
	for _, s := range syntaxes {
		rows := h.sample(s, start)
		if len(rows) > 0 {
			shapes = append(shapes, shapeOf(rows))
		} else if h.whole {
			return row{}, nil
		}
	}
	if shapes == nil {
		return row{}, &headError{start, errors.New("no header ends within the first 1 MiB: is a quote not closed?")}
	}
	slices.SortStableFunc(shapes, shape.compare)
	best := shapes[0]
	header := best.rows[0]
	if len(shapes) > 1 && best.count > 0 && best.compare(shapes[1]) == 0 {
		return row{}, &headError{header.start, fmt.Errorf("the separator may be %q or %q: set the option Separator, or put a line like sep=; first",
			header.syntax.Separator, shapes[1].rows[0].syntax.Separator)}
	}
	if q.line == 0 && !q.none && best.count > 0 {
		var fault *headError
		if header, fault = best.header(); fault != nil {
			return row{}, fault
		}
	}
	if header.Flaw != syntax.NoFlaw {
		return row{}, &headError{header.start, describeFlaw(h.text[header.start:header.next], header.Flaw)}
	}
	if len(header.Cells) == 1 {
		// A file of one column has no separator to detect, so the default is used.
		if r, ok := h.rowAt(syntaxes[0], header.start); ok && len(r.Cells) == 1 && r.Flaw == syntax.NoFlaw {
			header = r
		}
	}
	return header, nil
}

// unnamed returns the columns of a file without a header, given its first row.
func (q headerSearch) unnamed(h head, first row) *table {
	width := max(shapeOf(h.sample(first.syntax, first.start)).width, 1)
	return &table{names: q.namesOf(row{Record: syntax.Record{Cells: make([]syntax.Cell, width)}})}
}

var errTitleOrHeader = errors.New("this line may be the header, or a title above it: set the option HeaderLine, or name every column, or put a blank line below a title")

// header returns the first row that names every column, provided that the rows above it are clearly a title.
func (s shape) header() (row, *headError) {
	used := 0
	for _, r := range s.rows {
		if len(r.Cells) == s.width {
			used = max(used, r.extent())
		}
	}
	// The first column may be an index without a name.
	i := slices.IndexFunc(s.rows, func(r row) bool {
		return r.Flaw == syntax.NoFlaw && len(r.Cells) >= used && (r.filled() >= used || r.filled() == used-1 && r.Cells[0].Text == "")
	})
	if i < 0 {
		i = len(s.rows)
	}
	if i == 0 {
		return s.rows[0], nil
	}
	if i == len(s.rows) || s.rows[i].hasNumber() && !s.rows[i].belowBlank {
		// The first full row is data, so the header must be an earlier row with some names missing.
		named := slices.IndexFunc(s.rows[:i], func(r row) bool { return 2*r.filled() > used })
		if named < 0 && i < len(s.rows) && s.rows[0].isTitle(used) {
			return row{}, &headError{s.rows[0].start, errTitleOrHeader}
		}
		return s.rows[max(named, 0)], nil
	}
	if !s.hasTitle(i, used) {
		return row{}, &headError{s.rows[0].start, errTitleOrHeader}
	}
	return s.rows[i], nil
}

// hasTitle reports whether the rows above the header can be dropped as a title. None of them may look like a
// row of the table. The start of the table must also be marked, by a single blank row or by numbers below the
// header.
func (s shape) hasTitle(header, columns int) bool {
	apart := false
	for j, r := range slices.Backward(s.rows[:header]) {
		apart = apart || s.rows[j+1].belowBlank
		if !r.isTitle(columns) && (!apart || len(r.Cells) == s.width) {
			return false
		}
	}
	first, below := s.rows[header], s.rows[header+1:]
	return first.belowBlank && (len(below) == 0 || !below[0].belowBlank) || !first.hasNumber() && slices.ContainsFunc(below, row.hasNumber)
}

// isTitle reports whether a row just above a table with that many columns looks like a title. A single word
// may instead be the header of a one-column file whose cells contain the separator.
func (r row) isTitle(columns int) bool {
	if len(r.Cells) == 1 {
		return r.syntax.Separator == ',' || strings.Contains(r.Cells[0].Text, " ")
	}
	return 2*r.filled() <= columns
}
