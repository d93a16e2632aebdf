package csvfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/vonk/vonk/rdd/csvfile/internal/cells"
	"github.com/vonk/vonk/rdd/csvfile/internal/syntax"
	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/pathcolumn"
)

// table describes the rows of a file, as learned from its head.
type table struct {
	syntax *syntax.Syntax
	// start is the offset after the header.
	start int64
	names []string
	// bound has the targets that the file has, in the file's order.
	bound      []binding
	targets    int
	conditions []condition
	// path sets the targets whose values come from the file's path.
	path *pathcolumn.Setter
	// A row must have between named and widest cells. Only its first filled cells may have text.
	named, filled, widest int
	// quotesAll says that the file seems to quote every cell: all names in the header are quoted, and some
	// need not be.
	quotesAll bool
	// ambiguousPoints says that the point in 1.234 may be a thousands mark. The file uses semicolons, as files
	// with decimal commas do, and none of its first numbers proves a decimal point.
	ambiguousPoints bool
}

type binding struct {
	target
	cell int
}

// match scores a row as a candidate for the header.
type match struct {
	header row
	names  []string
	// cells has each target's index in the row, or -1.
	cells          []int
	found, lacking int
}

func (m match) complete() bool { return m.found > 0 && m.lacking == 0 }

func (m match) beats(other match) bool {
	if m.complete() != other.complete() {
		return m.complete()
	}
	return m.found > other.found || other.names == nil ||
		m.found == 0 && other.found == 0 && m.header.start == other.header.start && len(m.names) > len(other.names)
}

// match gives each target the cell with exactly its name. Failing that, a target gets an unused cell whose
// name differs only in case and outer spaces.
func (q headerSearch) match(header row) match {
	m := match{header: header, names: q.namesOf(header), cells: slices.Repeat([]int{-1}, len(q.targets))}
	taken := make([]bool, len(m.names))
	for _, key := range []func(string) string{func(name string) string { return name }, fields.Key} {
		free := map[string]int{}
		for i, name := range slices.Backward(m.names) {
			if !taken[i] {
				free[key(name)] = i
			}
		}
		for i, t := range q.targets {
			if cell, ok := free[key(t.name)]; ok && m.cells[i] < 0 && !taken[cell] {
				m.cells[i], taken[cell] = cell, true
				m.found++
			}
		}
	}
	for i, t := range q.targets {
		if m.cells[i] < 0 && !t.optional && !t.inPath {
			m.lacking++
		}
	}
	return m
}

// namesOf returns the names in a header. For a Row it makes them unique, and names an unnamed column as Spark
// does.
func (q headerSearch) namesOf(header row) []string {
	names := make([]string, len(header.Cells))
	given := map[string]bool{}
	for i, c := range header.Cells {
		if names[i] = c.Text; q.unescape {
			names[i] = unescapeFormula(c.Text)
		}
		given[names[i]] = true
	}
	if !q.rows {
		return names
	}
	uses := map[string]int{}
	for i, name := range names {
		stem := cmp.Or(name, "_c"+strconv.Itoa(i))
		uses[name]++
		if names[i] = stem; name != "" && uses[name] == 1 {
			continue
		}
		for n := max(uses[stem], 2); given[names[i]]; n++ {
			names[i] = stem + "_" + strconv.Itoa(n)
		}
		given[names[i]] = true
	}
	return names
}

func (q headerSearch) tableOf(h head, m match) (*table, *headError) {
	header := m.header
	t := &table{
		syntax: header.syntax, start: int64(header.next), targets: len(q.targets),
		named: header.extent(), filled: len(m.names), widest: len(m.names),
	}
	for i, cell := range m.cells {
		if cell < 0 {
			continue
		}
		if other := duplicateOf(m.names, cell, q.targets[i].name); other >= 0 && !q.rows {
			return nil, &headError{header.start, fmt.Errorf("columns %d and %d could both be %s: rename one", min(cell, other)+1, max(cell, other)+1, q.targets[i].label)}
		}
		t.bound = append(t.bound, binding{q.targets[i], cell})
		t.named = max(t.named, cell+1)
	}
	slices.SortFunc(t.bound, func(a, b binding) int { return a.cell - b.cell })
	if err := t.bindConditions(q.conditions, m.names); err != nil {
		return nil, &headError{header.start, err}
	}

	quoting := quotingOf(t.syntax.Separator, true)
	t.quotesAll = !slices.ContainsFunc(header.Cells, isBare) &&
		slices.ContainsFunc(header.Cells, func(c syntax.Cell) bool { return !quoting.needed([]byte(c.Text)) })
	used := t.inspectSample(h)
	// Unnamed columns at the end count only if the sample has values in them.
	t.names = m.names[:max(t.named, min(used, len(m.names)))]
	if q.rows {
		// A struct ignores unknown columns, but a Row must not lose any cell.
		t.filled = len(t.names)
	}
	return t, nil
}

func (t *table) bindPath(targets []target) error {
	for _, target := range targets {
		place := pathcolumn.Place{
			Name: target.name, Offset: target.offset, Field: target.field, Kind: target.kind, NullIsZero: target.nullable || target.textual,
		}
		if _, err := t.path.Bind(place, slices.ContainsFunc(t.bound, func(b binding) bool { return b.name == target.name })); err != nil {
			return err
		}
	}
	return nil
}

// duplicateOf returns another cell that matches the name as well as the given cell does, or -1.
func duplicateOf(names []string, cell int, name string) int {
	for i, other := range names {
		if i != cell && (other == name || names[cell] != name && fields.Key(other) == fields.Key(name)) {
			return i
		}
	}
	return -1
}

// inspectSample learns the file's conventions from its first rows, and returns how many columns those rows
// use.
func (t *table) inspectSample(h head) (used int) {
	rows := h.sample(t.syntax, int(t.start))
	t.ambiguousPoints = t.syntax.Separator == ';'
	for _, r := range rows {
		used = max(used, r.extent())
		showsPoint := func(cell int) bool { return cell >= 0 && cell < len(r.Cells) && cells.ShowsPoint(r.Cells[cell].Text) }
		t.ambiguousPoints = t.ambiguousPoints && !slices.ContainsFunc(t.bound, func(b binding) bool { return b.numeric && showsPoint(b.cell) }) &&
			!slices.ContainsFunc(t.conditions, func(c condition) bool { return c.numeric && showsPoint(c.cell) })
	}
	// Some programs end each row with a separator, but not the header.
	if len(rows) > 1 && countWidth(rows, t.widest+1) == len(rows) {
		t.widest++
	}
	return used
}

func countWidth(rows []row, width int) (n int) {
	for _, r := range rows {
		if len(r.Cells) == width && r.Flaw == syntax.NoFlaw {
			n++
		}
	}
	return n
}
