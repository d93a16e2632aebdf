// Package tables gives a save access to a format's columns. It moves the partition columns from records into
// folder names, and checks that new files suit a table's existing files.
package tables

import (
	"reflect"

	"github.com/vonk/vonk/rdd/format"
)

// Format describes a Writer that has columns.
type Format[W format.Writer] struct {
	// Tag is the key of the struct tags that name its columns.
	Tag string
	// Columns returns the option that describes records of type format.Row.
	Columns func(w *W) *[]format.Column
	// CheckStruct, if set, refuses a struct that is not written field by field.
	CheckStruct func(record reflect.Type) error
	// FileColumns, if set, returns the columns of a file of the table, for Layout.Fit. A column of the
	// kind Null takes values of any kind.
	FileColumns func(w W, file format.Split) ([]format.Column, error)
	// CheckFile refuses an existing file whose columns differ from those that w would write for the records.
	CheckFile func(w W, record reflect.Type, file format.Split) error
}

// description is a Format without its type parameter.
type description struct {
	tag         string
	columns     func(format.Writer) []format.Column
	withColumns func(format.Writer, []format.Column) format.Writer
	checkStruct func(reflect.Type) error
	fileColumns func(format.Writer, format.Split) ([]format.Column, error)
	checkFile   func(format.Writer, reflect.Type, format.Split) error
}

// known changes only while packages are initialized.
var known = map[reflect.Type]description{}

// Register makes a format's columns known. Call it from an init function.
func Register[W format.Writer](f Format[W]) {
	known[reflect.TypeFor[W]()] = description{
		tag: f.Tag,
		columns: func(writer format.Writer) []format.Column {
			w := writer.(W)
			return *f.Columns(&w)
		},
		withColumns: func(writer format.Writer, columns []format.Column) format.Writer {
			w := writer.(W)
			*f.Columns(&w) = columns
			return w
		},
		checkStruct: f.CheckStruct,
		fileColumns: func(writer format.Writer, file format.Split) ([]format.Column, error) {
			if f.FileColumns == nil {
				return nil, nil
			}
			return f.FileColumns(writer.(W), file)
		},
		checkFile: func(writer format.Writer, record reflect.Type, file format.Split) error {
			return f.CheckFile(writer.(W), record, file)
		},
	}
}
