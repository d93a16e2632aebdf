// Package tables is what a save needs to know of a format's columns: to take some of them out of
// the records for the folders of a partitioned table, and to tell whether new files suit old ones.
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
	// CheckFile refuses a file whose columns are not those that w gives the records.
	CheckFile func(w W, record reflect.Type, file format.Split) error
}

// description is a Format without its type.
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

// Register is for an init function.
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
