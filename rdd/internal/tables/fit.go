package tables

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
)

// The columns of a format.Row are usually inferred from the data, and so differ from one load to the
// next: a key is missing or null throughout, or all prices happen to be whole. Such rows are written
// with the table's own columns, if those hold them without loss.

// FileColumns returns the columns of a file of the table, for Fit. They are nil if the records are
// structs, whose columns never vary.
func (l *Layout) FileColumns(file format.Split) ([]format.Column, error) {
	described, ok := known[reflect.TypeOf(l.Writer)]
	if _, isRow := l.Stored.(*format.Row); !ok || !isRow {
		return nil, nil
	}
	return described.fileColumns(l.Writer, file)
}

// Fit makes the layout write rows with the table's columns, in the table's order and spelling. It does
// nothing if the rows have a column that the table lacks. A column that the table's kind cannot hold
// keeps its own kind. CheckFile then refuses both cases.
func (l *Layout) Fit(table []format.Column) {
	row, isRow := l.Stored.(*format.Row)
	if !isRow || len(table) == 0 || slices.ContainsFunc(table, l.isPartitionColumn) {
		return
	}
	described := known[reflect.TypeOf(l.Writer)]
	given := described.columns(l.Writer)
	// sources has, for each of the table's columns, its index in the given row, or -1.
	columns, sources := slices.Clone(table), slices.Repeat([]int{-1}, len(table))
	for source, c := range given {
		i := slices.IndexFunc(table, func(t format.Column) bool { return t.Name == c.Name })
		if i < 0 {
			i = slices.IndexFunc(table, func(t format.Column) bool { return fields.Key(t.Name) == fields.Key(c.Name) })
		}
		if i < 0 || sources[i] >= 0 {
			return
		}
		if sources[i] = source; !holds(table[i], c) {
			c.Name = table[i].Name
			columns[i] = c
		}
	}
	fitted, project := make(format.Row, len(columns)), l.project
	l.Writer, l.Stored = described.withColumns(l.Writer, columns), &fitted
	l.project = func() (err error) {
		if project != nil {
			err = project()
		} else {
			err = fields.CheckRow(*row, given)
		}
		for i := 0; i < len(sources) && err == nil; i++ {
			if sources[i] >= 0 {
				fitted[i] = (*row)[sources[i]]
				err = widen(&fitted[i], &columns[i])
			}
		}
		return err
	}
}

// isPartitionColumn is for tables that store those columns in their files too. Fit must not write
// nulls there, because a reader prefers a file's value to its folder's.
func (l *Layout) isPartitionColumn(c format.Column) bool {
	return slices.ContainsFunc(l.PartitionColumns, func(p format.Column) bool { return fields.Key(p.Name) == fields.Key(c.Name) })
}

// holds reports whether a column of the table can take the values of a new column. An integer may
// still turn out to be too large.
func holds(table, c format.Column) bool {
	switch c.Kind {
	case format.Int:
		return table.Kind == format.Decimal || table.Kind == format.Float && c.Precision == 0
	case format.Decimal:
		return table.Kind == format.Decimal && c.Scale <= table.Scale && c.Precision-c.Scale <= table.Precision-table.Scale
	}
	return c.Kind == format.Null
}

// widen converts an integer to the kind of its column.
func widen(v *format.Value, c *format.Column) error {
	switch {
	case v.Kind != format.Int:
	case c.Kind == format.Decimal:
		*v = format.Value{Kind: format.Decimal, Text: strconv.FormatInt(v.Int, 10)}
	case c.Kind == format.Float:
		x := float64(v.Int)
		if x >= 1<<63 || int64(x) != v.Int {
			return fmt.Errorf("column %q: the table has floats there, and %d does not fit a float", c.Name, v.Int)
		}
		*v = format.Value{Kind: format.Float, Float: x}
	}
	return nil
}
