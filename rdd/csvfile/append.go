package csvfile

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/tables"
)

func init() {
	tables.Register(tables.Format[Writer]{
		Tag: "csv", Columns: func(w *Writer) *[]format.Column { return &w.Columns }, FileColumns: headerColumns, CheckFile: checkAppend,
	})
}

// headerColumns returns the names in a file's header, without kinds, since a cell takes any value.
func headerColumns(w Writer, file format.Split) (columns []format.Column, err error) {
	if w.NoHeader {
		return nil, nil
	}
	err = Header{Separator: cmp.Or(w.Separator, ','), HeaderLine: 1}.Read(file, func(header []format.Column) bool {
		for _, c := range header {
			columns = append(columns, format.Column{Name: c.Name})
		}
		return true
	})
	return columns, err
}

// checkAppend requires the same header. The order matters, since Spark matches columns by position.
func checkAppend(w Writer, record reflect.Type, file format.Split) error {
	columns, err := columnsOf(record, w.Columns)
	if err != nil {
		return err
	}
	isHeaderless := w.NoHeader
	w.NoHeader = false // without a header, the first line still shows the number of columns
	header, err := headerColumns(w, file)
	var wanted, found []string
	for _, c := range columns {
		wanted = append(wanted, c.name)
	}
	for _, c := range header {
		found = append(found, c.Name)
	}
	switch isSame := slices.EqualFunc(found, wanted, func(a, b string) bool { return fields.Key(a) == fields.Key(b) }); {
	case err != nil || found == nil:
		return err
	case isHeaderless && isSame:
		return errors.New("it has a header, and the new files would have none")
	case isHeaderless && len(found) != len(wanted):
		return fmt.Errorf("it has %d columns, and the new files would have %d", len(found), len(wanted))
	case !isHeaderless && !isSame:
		return fmt.Errorf("its header is %.40q, and that of the new files would be %.40q", found, wanted)
	}
	return nil
}
