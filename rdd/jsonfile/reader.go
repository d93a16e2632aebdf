package jsonfile

import (
	"cmp"
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
)

// Reader reads each line as a T: a struct, format.Row, or another type that encoding/json takes.
type Reader[T any] struct {
	// Columns says what a format.Row holds. Names match exactly, and a key that a line lacks
	// is null. A String column takes any value, and has the JSON text of one that is no string.
	Columns []format.Column
}

// Check implements format.Reader.
func (r Reader[T]) Check() error {
	if isRow, err := fields.IsRow(reflect.TypeFor[T](), r.Columns); isRow || err != nil {
		return err
	}
	return checkType(reflect.TypeFor[T](), unmarshaler)
}

func (r Reader[T]) schema() schema { return schema{reflect.TypeFor[T](), r.Columns} }

// CheckCondition implements format.Filterer.
func (r Reader[T]) CheckCondition(c format.Condition) error {
	if len(r.Columns) > 0 { // the column may be a folder's, which is compared as the value's type
		return nil
	}
	_, err := r.schema().compile(c)
	return err
}

// FindColumn implements format.ColumnFinder.
func (r Reader[T]) FindColumn(s format.Split, column string) (found bool, others []string, err error) {
	return r.schema().findColumn(s, column)
}

// Read implements format.Reader.
func (r Reader[T]) Read(s format.Split, yield func(T) bool) error {
	if yieldRow, ok := any(yield).(func(format.Row) bool); ok {
		rows, path := newRowParser(r.Columns), pathKeysOfRow(s, r.Columns)
		err := r.schema().readMatches(s, func(line string) (bool, error) {
			row, err := rows.parse(line)
			return err == nil && path.applyToRow(row, rows) && yieldRow(row), err
		})
		return cmp.Or(err, path.failure)
	}
	d, record := newDecoder(reflect.TypeFor[T]()), new(T)
	path := d.pathKeys(s)
	err := r.schema().readMatches(s, func(line string) (bool, error) {
		var zero T
		if d.hasMethods {
			record = new(T)
		}
		*record = zero
		err := d.decode(line, record)
		return err == nil && path.applyToStruct(unsafe.Pointer(record), d) && yield(*record), err
	})
	return cmp.Or(err, path.failure)
}

// schema is what a Reader knows of its records before it reads any.
type schema struct {
	record reflect.Type
	// columns are set for format.Row.
	columns []format.Column
}

func (sc schema) base() reflect.Type {
	t := sc.record
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// objects reports whether every record must be an object.
func (sc schema) objects() bool {
	t := sc.base()
	return len(sc.columns) > 0 || (t.Kind() == reflect.Struct || t.Kind() == reflect.Map) && !marshals(t, unmarshaler)
}
