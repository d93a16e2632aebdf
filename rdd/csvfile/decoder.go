package csvfile

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/vonk/vonk/rdd/csvfile/internal/syntax"
	"github.com/vonk/vonk/rdd/format"
)

// allNull is written in the first cell of a record that has only nil strings, which would otherwise be a blank
// row. It is how databases write a null.
const allNull = `\N`

// decoder turns the rows of one table into records.
type decoder struct {
	*table
	nulls []string
	// record is the variable that is filled. It is a format.Row, or else a struct that zero clears.
	record unsafe.Pointer
	isRow  bool
	zero   func()
	// base is the address from which the offsets of the current record's columns count.
	base unsafe.Pointer
}

// startRecord empties the record, and sets base.
func (d *decoder) startRecord() {
	if d.isRow {
		row := make(format.Row, d.targets)
		*(*format.Row)(d.record), d.base = row, rowBase(row)
		return
	}
	d.zero()
	d.base = d.record
}

// decode fills the record. ok is false for a blank row, and for a row that a condition excludes.
func (d *decoder) decode(r *syntax.Record) (ok bool, err error) {
	if d.quotesAll && !slices.ContainsFunc(r.Cells, isBare) {
		// If a file quotes every cell, quotes do not distinguish an empty string from a null.
		for i := range r.Cells {
			r.Cells[i].Quoted = false
		}
	}
	if r.Empty() {
		if slices.ContainsFunc(r.Cells, isQuoted) {
			ok, _ = d.take(r.Cells)
		}
		return ok, nil
	}
	if r.Cells[0] == (syntax.Cell{Text: allNull}) && (&syntax.Record{Cells: r.Cells[1:]}).Empty() && d.bound[0].nullable && d.bound[0].cell == 0 {
		r.Cells[0].Text = ""
	}
	return d.take(r.Cells)
}

func isQuoted(c syntax.Cell) bool { return c.Quoted }
func isBare(c syntax.Cell) bool   { return !c.Quoted }

func (d *decoder) take(row []syntax.Cell) (ok bool, err error) {
	if len(row) != d.named {
		if err := d.checkWidth(row); err != nil {
			return false, err
		}
	}
	if len(d.conditions) > 0 {
		if keep, err := d.meetsConditions(row); !keep {
			return false, err
		}
	}
	err = d.store(row)
	return err == nil, err
}

func (d *decoder) store(row []syntax.Cell) error {
	d.startRecord()
	base := d.base
	for i := range d.bound {
		b := &d.bound[i]
		c := row[b.cell]
		if b.nullable && d.isNull(c, b.textual) {
			continue
		}
		if c.Text == "" && !b.textual {
			return fmt.Errorf("%s is empty: make it a pointer, or tag it `csv:\",optional\"` to read that as zero", b.label)
		}
		if err := b.set(unsafe.Add(base, b.offset), c.Text); err != nil {
			return fmt.Errorf("%s: %s %w%s", b.label, excerpt(c.Text), err, nullAdvice(b.nullable, c.Text))
		}
	}
	return nil
}

// isNull reports whether a cell is empty or one of the Nulls. In a textual column, a quoted cell is never
// null.
func (d *decoder) isNull(c syntax.Cell, textual bool) bool {
	return (!c.Quoted || !textual) && (c.Text == "" || slices.Contains(d.nulls, c.Text))
}

// checkWidth allows extra cells only where the file's first rows have them too. Otherwise an extra cell, even
// if it is empty, suggests that the other cells have shifted.
func (d *decoder) checkWidth(row []syntax.Cell) error {
	switch {
	case len(row) < d.named:
		return fmt.Errorf("the row has only %d of the %d columns", len(row), d.named)
	case len(row) > d.widest || !(&syntax.Record{Cells: row[min(d.filled, len(row)):]}).Empty():
		return fmt.Errorf("the row has %d cells, for %d columns: a cell that holds %q needs quotes", len(row), d.named, d.syntax.Separator)
	}
	return nil
}

// nullWords often stand for no value.
var nullWords = []string{"NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "-", allNull}

func nullAdvice(nullable bool, text string) string {
	switch {
	case !slices.Contains(nullWords, text):
		return ""
	case nullable:
		return "; if it means no value, add it to csvfile.Reader's Nulls"
	}
	return "; if it means no value, make the field a pointer and add it to csvfile.Reader's Nulls"
}

func excerpt(text string) string {
	const most = 60
	if len(text) > most {
		return fmt.Sprintf("%.*q...", most, text)
	}
	return fmt.Sprintf("%q", text)
}
