package parquetfile

import (
	"fmt"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
)

// cellShredder adds a cell, which may be null, to the columns of its leaves.
type cellShredder func(cell *format.Value, repetition int) error

func (w writeOptions) rowShredder(root position) (shredder, error) {
	columns := w.Columns
	shreds := make([]cellShredder, len(columns))
	for i, c := range columns {
		var err error
		if shreds[i], err = w.cellShredder(c, true, root); err != nil {
			return nil, err
		}
	}
	return func(record unsafe.Pointer, _ int) error {
		row := *(*format.Row)(record)
		if err := fields.CheckRow(row, columns); err != nil {
			return err
		}
		for i, shred := range shreds {
			if err := shred(&row[i], 0); err != nil {
				return fmt.Errorf("column %q: %w", columns[i].Name, err)
			}
		}
		return nil
	}, nil
}

func (w writeOptions) cellShredder(c format.Column, optional bool, at position) (cellShredder, error) {
	if err := checkDecimal(c); err != nil && c.Kind == format.Decimal {
		return nil, err
	} else if c.Kind == format.JSON && c.Nesting != "" {
		return w.nestedShredder(c, at)
	}
	t, store := w.storerFor(c)
	leaf := at.addLeaf(c.Name, optional, t)
	return func(cell *format.Value, repetition int) error {
		if cell.Kind == format.Null {
			leaf.AddLevels(at.definition, repetition)
			return nil
		}
		return store(leaf, cell, repetition)
	}, nil
}
