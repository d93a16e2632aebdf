package parquetfile

import (
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/batches"
	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/pathcolumn"
)

// Reader reads rows as a T, which is a struct or format.Row.
type Reader[T any] struct {
	// Columns says what a format.Row holds. Names match exactly, and a column that a file
	// lacks is null. A nested column has the kind format.JSON.
	Columns []format.Column
}

// Check implements format.Reader.
func (r Reader[T]) Check() error { return checkRecord(reflect.TypeFor[T](), r.Columns) }

// CheckCondition implements format.Filterer.
func (r Reader[T]) CheckCondition(c format.Condition) error {
	return checkCondition(reflect.TypeFor[T](), r.Columns, c)
}

// Read implements format.Reader. A row group belongs to the split that holds its first byte.
func (r Reader[T]) Read(s format.Split, yield func(T) bool) error {
	return readBatches(s, reflect.TypeFor[T](), r.Columns, func(first unsafe.Pointer, n int) bool {
		batch := unsafe.Slice((*T)(first), n)
		for i := range batch {
			if !yield(batch[i]) {
				return false
			}
		}
		return true
	})
}

func (r Reader[T]) rowColumns() []format.Column { return r.Columns }

func init() { batches.Register(findBatches) }

// findBatches passes over a user's type that embeds a Reader, since that type may have its own Read.
func findBatches(reader interface{ Check() error }, record reflect.Type) batches.Read {
	own, ok := reader.(interface{ rowColumns() []format.Column })
	if !ok || reflect.TypeOf(reader).PkgPath() != reflect.TypeFor[Schema]().PkgPath() {
		return nil
	}
	return func(s format.Split, yield func(unsafe.Pointer, int) bool) error {
		return readBatches(s, record, own.rowColumns(), yield)
	}
}

// A program's package compiles every generic type that it can reach from the methods of Reader and Writer,
// and the types of Parquet's footer come to hundreds of functions. So those methods call only functions
// that are not inlined, and whose signatures have none of this package's private types.

//go:noinline
func checkRecord(record reflect.Type, columns []format.Column) error {
	_, err := shapeOfRecord(record, columns)
	return err
}

// readBatches is a batches.Read.
//
//go:noinline
func readBatches(s format.Split, record reflect.Type, columns []format.Column, yield func(first unsafe.Pointer, n int) bool) error {
	scan, err := newScan(s, record, columns)
	if err != nil {
		return err
	}
	records := reflect.MakeSlice(reflect.SliceOf(record), scan.capacity, scan.capacity)
	first := records.UnsafePointer()
	return scan.run(first, records.Clear, func(from, to int) bool {
		return from == to || yield(unsafe.Add(first, uintptr(from)*scan.recordSize), to-from)
	})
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
// footers, and adds the columns in the file's path. Use format.Union to get the Columns for a [Reader] of all the files.
type Schema struct{}

// Check implements format.Reader.
func (Schema) Check() error { return nil }

// CheckCondition implements format.Filterer. A condition only leaves out the files whose path it rules out.
func (Schema) CheckCondition(format.Condition) error { return nil }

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
		columns[i] = n.column()
	}
	yield(pathcolumn.AppendTo(columns, s))
	return nil
}
