package jsonfile

import (
	"cmp"
	"reflect"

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
func (r Reader[T]) Check() error { return r.untyped().check() }

// CheckCondition implements format.Filterer.
func (r Reader[T]) CheckCondition(c format.Condition) error { return r.untyped().checkCondition(c) }

// FindColumn implements format.ColumnFinder.
func (r Reader[T]) FindColumn(s format.Split, column string) (found bool, others []string, err error) {
	return r.untyped().findColumn(s, column)
}

// Read implements format.Reader.
func (r Reader[T]) Read(s format.Split, yield func(T) bool) error {
	var zero T
	record := new(T)
	return r.untyped().read(s, func(renew bool) any {
		if renew {
			record = new(T)
		}
		*record = zero
		return record
	}, func() bool { return yield(*record) })
}

func (r Reader[T]) untyped() untypedReader { return newUntypedReader(reflect.TypeFor[T](), r.Columns) }

// untypedReader hides schema from a program's package, which would otherwise compile every generic type
// that the methods of schema mention.
type untypedReader interface {
	check() error
	checkCondition(c format.Condition) error
	findColumn(s format.Split, column string) (found bool, others []string, err error)
	read(s format.Split, blank func(renew bool) any, emit func() bool) error
}

//go:noinline
func newUntypedReader(record reflect.Type, columns []format.Column) untypedReader {
	return schema{record, columns}
}

// schema is a Reader without its type parameter, so that its code is compiled only once.
type schema struct {
	record reflect.Type
	// columns are set for format.Row.
	columns []format.Column
}

func (sc schema) check() error {
	if isRow, err := fields.IsRow(sc.record, sc.columns); isRow || err != nil {
		return err
	}
	return checkType(sc.record, unmarshaler)
}

func (sc schema) checkCondition(c format.Condition) error {
	if len(sc.columns) > 0 { // the column may be a folder's, which is compared as the value's type
		return nil
	}
	_, err := sc.compile(c)
	return err
}

// read decodes each line into the zeroed variable that blank points to, and then calls emit. It asks
// blank for a new variable if user code may have kept the address of the last variable.
func (sc schema) read(s format.Split, blank func(renew bool) any, emit func() bool) error {
	if sc.record == reflect.TypeFor[format.Row]() {
		return sc.readRows(s, blank(false).(*format.Row), emit)
	}
	d := newDecoder(sc.record)
	path := d.pathKeys(s)
	err := sc.readMatches(s, func(line string) (bool, error) {
		record := blank(d.hasMethods)
		err := d.decode(line, record)
		return err == nil && path.applyToStruct(record, line, d) && emit(), err
	})
	return cmp.Or(err, path.failure)
}

func (sc schema) readRows(s format.Split, row *format.Row, emit func() bool) error {
	parser, path := newRowParser(sc.columns), pathKeysOfRow(s, sc.columns)
	err := sc.readMatches(s, func(line string) (more bool, err error) {
		*row, err = parser.parse(line)
		return err == nil && path.applyToRow(*row, parser) && emit(), err
	})
	return cmp.Or(err, path.failure)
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
