package csvfile

import (
	"errors"
	"fmt"
	"reflect"
	"time"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
)

var (
	rowType   = reflect.TypeFor[format.Row]()
	valueType = reflect.TypeFor[format.Value]()
	timeType  = reflect.TypeFor[time.Time]()
)

// column is a field of a struct, or a value of a Row. Both lie at an offset from the record's base address, so
// no cell needs reflection.
type column struct {
	name string
	// label names the column in an error.
	label    string
	offset   uintptr
	optional bool
	// field is the field's type. It is nil in a Row, which has kind instead.
	field reflect.Type
	kind  format.Kind
	// zoneless is as in format.Column.
	zoneless bool
}

func columnsOf(record reflect.Type, given []format.Column) ([]column, error) {
	if record == rowType {
		return rowColumns(given)
	}
	if given != nil {
		return nil, fmt.Errorf("the option Columns is for format.Row, and the records are %v", record)
	}
	all, err := fields.Of(record, "csv")
	columns := make([]column, len(all))
	for i, f := range all {
		columns[i] = column{name: f.Name, label: "field " + f.GoName, offset: f.Offset, optional: f.Has("optional"), field: f.Type}
		if fields.Key(f.Name) != fields.Key(f.GoName) {
			columns[i].label += fmt.Sprintf(" (column %q)", f.Name)
		}
	}
	return columns, err
}

func rowColumns(given []format.Column) ([]column, error) {
	if len(given) == 0 {
		return nil, errors.New("records of type format.Row need the option Columns")
	}
	columns, seen := make([]column, len(given)), map[string]bool{}
	for i, c := range given {
		if seen[c.Name] || c.Kind > format.JSON {
			return nil, fmt.Errorf("the column %q is given twice, or is of no known kind", c.Name)
		}
		seen[c.Name] = true
		columns[i] = column{name: c.Name, label: fmt.Sprintf("column %q", c.Name), offset: uintptr(i) * valueType.Size(), kind: c.Kind, zoneless: c.Zoneless}
	}
	return columns, nil
}

func (c column) unsupported(method string) error {
	return fmt.Errorf("%s is a %v, which does not fit a cell: give the type %s, or tag the field `csv:\"-\"`", c.label, c.field, method)
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

func rowBase(row format.Row) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(row)) }
