package parquetfile

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/tables"
)

func init() {
	tables.Register(tables.Format[Writer]{
		Tag: "parquet", Columns: func(w *Writer) *[]format.Column { return &w.Columns }, FileColumns: fileColumns, CheckFile: checkAppend,
	})
}

func fileColumns(_ Writer, file format.Split) (columns []format.Column, err error) {
	err = Schema{}.Read(file, func(found []format.Column) bool {
		columns = found
		return true
	})
	return columns, err
}

// checkAppend compares a file's schema with that of an empty file from the Writer. The columns may differ in
// order, in the case of their names, and in whether they allow nulls.
func checkAppend(w Writer, record reflect.Type, file format.Split) error {
	// Schema refuses a damaged footer, which parquet-go would trust.
	if _, err := fileColumns(w, file); err != nil {
		return err
	}
	found, err := storedTypes(file, file.Size())
	if err != nil {
		return err
	}
	var empty bytes.Buffer
	encoder, err := w.NewEncoder(&empty, record)
	if err == nil {
		err = encoder.Close()
	}
	if err != nil {
		return err
	}
	wanted, err := storedTypes(bytes.NewReader(empty.Bytes()), int64(empty.Len()))
	if err != nil {
		return err
	}
	for _, column := range slices.Sorted(maps.Keys(wanted)) {
		switch has, ok := found[column]; {
		case !ok:
			return fmt.Errorf("it lacks the column %q of the new records", column)
		case has != wanted[column] && has != onlyNulls && wanted[column] != onlyNulls:
			return fmt.Errorf("its column %q is %s, and that of the new records is %s", column, has, wanted[column])
		}
		delete(found, column)
	}
	if len(found) > 0 {
		return fmt.Errorf("it has the column %q, which the new records lack", slices.Min(slices.Collect(maps.Keys(found))))
	}
	return nil
}

const onlyNulls = "null"

// storedTypes returns the type of each column that holds values, by its path.
func storedTypes(file io.ReaderAt, size int64) (map[string]string, error) {
	opened, err := parquet.OpenFile(file, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	types := map[string]string{}
	for _, path := range opened.Schema().Columns() {
		leaf, _ := opened.Schema().Lookup(path...)
		// Writers have their own names for the levels that make a list or a map.
		inner := slices.DeleteFunc(slices.Clone(path[1:]), func(name string) bool {
			return slices.Contains([]string{"list", "element", "item", "array", "array_element", "bag", "key_value", "map"}, name)
		})
		types[fields.Key(strings.Join(append(path[:1:1], inner...), "."))] = strings.Repeat("a list of ", leaf.MaxRepetitionLevel) + storedTypeName(leaf.Node.Type())
	}
	return types, nil
}

// storedTypeName gives one name to the ways in which writers store the same type.
func storedTypeName(t parquet.Type) string {
	name := strings.ToLower(t.String())
	switch {
	case name == "int96", strings.HasPrefix(name, "timestamp(isadjustedtoutc=true") && !strings.Contains(name, "nanos"):
		return "timestamp"
	case strings.HasPrefix(name, "timestamp(isadjustedtoutc=false"):
		return "timestamp without a zone"
	case name == "enum":
		return "string"
	case strings.HasPrefix(name, "int(") && strings.HasSuffix(name, ",true)"):
		return "int" + name[len("int("):len(name)-len(",true)")]
	case strings.HasPrefix(name, "int("):
		return "uint" + name[len("int("):len(name)-len(",false)")]
	}
	return name
}
