package parquetfile

import (
	"fmt"
	"reflect"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
)

// Reader reads rows as a T, which is a struct or format.Row.
type Reader[T any] struct {
	// Columns says what a format.Row holds. Names match exactly, and a column that a file
	// lacks is null. A nested column has the kind format.JSON.
	Columns []format.Column
}

// Check implements format.Reader.
func (r Reader[T]) Check() error {
	_, err := shapeOfRecord(reflect.TypeFor[T](), r.Columns)
	return err
}

// Read implements format.Reader. A row group belongs to the split that holds its first byte.
func (r Reader[T]) Read(s format.Split, yield func(T) bool) error {
	f, err := open(s)
	if err != nil {
		return err
	}
	a, record := new(assembly), new(T)
	next, err := r.bind(a, f.root, record)
	if err != nil {
		return err
	}
	groups, err := f.groupsOf(s, a.cursors)
	if err != nil {
		return err
	}
	defer a.close()
	for i, g := range groups {
		groups[i].chunks = nil // so that what was fetched does not outlive its use
		a.start(g)
		for row := g.firstRow; row < g.firstRow+g.rows; row++ {
			a.startRow()
			switch next(); {
			case a.damage != nil:
				return fmt.Errorf("row %d: %w", row, a.damage)
			case a.bad != nil:
				if err := s.Reject(-1, fmt.Errorf("row %d: %w", row, a.bad)); err != nil {
					return err
				}
			case !yield(*record):
				return nil
			}
		}
		if err := a.finish(); err != nil {
			return fmt.Errorf("after row %d: %w", g.firstRow+g.rows-1, err)
		}
	}
	return nil
}

// bind returns a function that overwrites the record with the next row.
func (r Reader[T]) bind(a *assembly, root *node, record *T) (func(), error) {
	s, err := shapeOfRecord(reflect.TypeFor[T](), r.Columns)
	if err != nil {
		return nil, err
	}
	if row, ok := any(record).(*format.Row); ok {
		return a.bindRow(root, r.Columns, row)
	}
	fill, err := a.bindStruct(root, s)
	v := reflect.ValueOf(record).Elem()
	return func() { v.SetZero(); fill(v) }, err
}

// shapeOfRecord returns nil for format.Row.
func shapeOfRecord(t reflect.Type, columns []format.Column) (*shape, error) {
	if isRow, err := fields.IsRow(t, columns); isRow || err != nil {
		return nil, err
	}
	s := &shape{Type: t, class: structClass}
	return s, s.findMembers([]reflect.Type{t})
}

// Schema is a format.Reader that gives one record for each file: its columns. It reads only
// footers. Use format.Union to get the Columns for a [Reader] of all the files.
type Schema struct{}

// Check implements format.Reader.
func (Schema) Check() error { return nil }

// Read implements format.Reader.
func (Schema) Read(s format.Split, yield func([]format.Column) bool) error {
	if start, _ := s.Bounds(); start > 0 {
		return nil
	}
	f, err := open(s)
	if err != nil {
		return err
	}
	columns := make([]format.Column, len(f.root.children))
	for i, n := range f.root.children {
		columns[i] = n.Column
	}
	yield(columns)
	return nil
}
