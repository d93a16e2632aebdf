package csvfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/csvfile/internal/syntax"
	"github.com/vonk/vonk/rdd/format"
)

// headerSearch finds a file's separator and header.
type headerSearch struct {
	// dialect has no Separator if that is to be found.
	dialect syntax.Dialect
	// line is the header's line number, or zero to search for it. none says that the file has no header.
	line       int
	none       bool
	targets    []target
	conditions []condition
	// rows is set for format.Row, whose columns need not all be there.
	rows         bool
	decimalComma bool
	unescape     bool
}

// headError is an error at an offset in the head.
type headError struct {
	offset int
	error
}

// open returns the split's input, still at the top of the file. The table is nil if the
// file is blank.
func (q headerSearch) open(s format.Split) (*input, *table, error) {
	in := &input{split: s, source: s.Text(0)}
	_, in.end = s.Bounds()
	h, err := readHead(in, max(q.line, headerLines)+sampleRows)
	if err != nil {
		return nil, nil, err
	}
	t, fault := q.find(h)
	// With no names to look for, any line would pass for a header.
	binary := strings.Contains(h.text[:min(len(h.text), 100)], "\x00")
	if fault == nil && (len(q.targets) > 0 || t == nil || !binary || !hasZeroInFirstLine(h.text)) {
		return in, t, nil
	}
	if binary {
		fault = &headError{0, errors.New("the file has zero bytes where a header should be: it is not text, or needs rdd.Encoding, as UTF-16 does")}
	}
	return nil, nil, s.Fail(int64(fault.offset), fault.error)
}

func hasZeroInFirstLine(text string) bool { return text[strings.IndexAny(text, "\x00\r\n")] == 0 }

func (q headerSearch) find(h head) (*table, *headError) {
	declared, start := h.sepLine()
	if h.blank(start) {
		return nil, nil
	}
	syntaxes := q.syntaxes(cmp.Or(q.dialect.Separator, declared))
	if q.none && len(q.targets) > 0 {
		return q.withoutHeader(h, syntaxes, start)
	}
	nearest := q.nearest(h, syntaxes, start)
	switch {
	case nearest.complete():
		return q.tableOf(h, nearest)
	case !q.rows:
		return nil, q.explain(nearest, start)
	}
	header, fault := q.guess(h, syntaxes, start)
	if fault != nil || header.syntax == nil {
		return nil, fault
	}
	if q.none {
		return q.unnamed(h, header), nil
	}
	if len(q.targets) == 0 && q.line == 0 {
		if err := checkHeaderGuess(header, h.sample(header.syntax, header.next)); err != nil {
			return nil, &headError{header.start, err}
		}
	}
	m := q.match(header)
	if m.found == 0 && len(q.targets) > 0 {
		return nil, q.explain(m, start)
	}
	return q.tableOf(h, m)
}

// syntaxes returns the candidate syntaxes. The first is the default, for a file of one column.
func (q headerSearch) syntaxes(separator byte) (all []*syntax.Syntax) {
	separators := usualSeparators
	if separator != 0 {
		separators = string(rune(separator))
	} else if q.decimalComma {
		separators = ";\t,|"
	}
	for i := range len(separators) {
		q.dialect.Separator = separators[i]
		all = append(all, syntax.Compile(q.dialect))
	}
	return all
}

// nearest returns the first line that names all required targets, or else the line that names the most. Each
// line is parsed on its own, so that an unclosed quote in a title cannot hide the header.
func (q headerSearch) nearest(h head, syntaxes []*syntax.Syntax, from int) (best match) {
	for number, start := range h.lines() {
		if number > max(q.line, headerLines) || best.complete() || len(q.targets) == 0 {
			break
		}
		if start < from || q.line != 0 && number != q.line {
			continue
		}
		for _, s := range syntaxes {
			if r, ok := h.rowAt(s, start); ok && r.Flaw == syntax.NoFlaw && !r.Empty() {
				if m := q.match(r); m.beats(best) {
					best = m
				}
			}
		}
	}
	return best
}

func (q headerSearch) explain(m match, start int) *headError {
	var missing, has []string
	for i, t := range q.targets {
		if m.found == 0 || m.cells[i] < 0 && !t.optional && !t.inPath {
			missing = append(missing, t.name)
		}
	}
	for _, c := range m.header.Cells {
		has = append(has, c.Text)
	}
	where := fmt.Sprintf("none of the first %d lines (within 1 MiB) is a header with", headerLines)
	if q.line != 0 {
		where = fmt.Sprintf("line %d is not a header with", q.line)
	}
	switch {
	case m.found > 0:
		return &headError{m.header.start, fmt.Errorf("the header lacks %s; it has %s: name a field's column with a `csv:\"name\"` tag, or tag it `csv:\",optional\"`", list(missing), list(has))}
	case has != nil:
		return &headError{m.header.start, fmt.Errorf("%s %s; this one has %s: set csvfile.Reader's Separator, HeaderLine or NoHeader, or tag the fields `csv:\"name\"`", where, list(missing), list(has))}
	}
	return &headError{start, fmt.Errorf("%s %s", where, list(missing))}
}

func list(names []string) string {
	const most = 20
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, excerpt(name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(shown, ", ")
}

// withoutHeader builds the table of a file that has no header. It picks the separator that leaves the fewest
// rows with a wrong number of cells. Rows may leave out the columns that are in the file's path.
func (q headerSearch) withoutHeader(h head, syntaxes []*syntax.Syntax, start int) (*table, *headError) {
	targets := slices.DeleteFunc(slices.Clone(q.targets), func(t target) bool { return t.inPath })
	if len(targets) == 0 || slices.ContainsFunc(syntaxes, func(s *syntax.Syntax) bool {
		rows := h.sample(s, start)
		return 2*countWidth(rows, len(q.targets)) > len(rows)
	}) {
		targets = q.targets
	}
	best, fewest := syntaxes[0], sampleRows
	for _, s := range syntaxes {
		rows := h.sample(s, start)
		if n := countWidth(rows, len(targets)); n > 0 && len(rows)-n < fewest && len(targets) > 1 {
			best, fewest = s, len(rows)-n
		}
	}
	n := len(targets)
	t := &table{syntax: best, start: int64(start), targets: len(q.targets), named: n, filled: n, widest: n}
	names := make([]string, n)
	for i, target := range targets {
		t.bound, names[i] = append(t.bound, binding{target, i}), target.name
	}
	if err := t.bindConditions(q.conditions, names); err != nil {
		return nil, &headError{start, err}
	}
	t.inspectSample(h)
	return t, nil
}
