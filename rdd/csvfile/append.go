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
	names, err := firstLine(w, file)
	for _, name := range names {
		columns = append(columns, format.Column{Name: name})
	}
	return columns, err
}

// firstLine returns the cells of a file's first line, whether or not that is a header.
func firstLine(w Writer, file format.Split) (cells []string, err error) {
	err = Header{Separator: cmp.Or(w.Separator, ','), HeaderLine: 1}.Read(file, func(header []format.Column) bool {
		for _, c := range header {
			cells = append(cells, c.Name)
		}
		return true
	})
	return cells, err
}

// checkAppend requires the same header. The order matters, since Spark matches columns by position.
func checkAppend(w Writer, record reflect.Type, file format.Split) error {
	columns, err := columnsOf(record, w.Columns)
	if err != nil {
		return err
	}
	found, err := firstLine(w, file) // without a header, the line still shows the number of columns
	var wanted []string
	for _, c := range columns {
		wanted = append(wanted, c.name)
	}
	switch isSame := slices.EqualFunc(found, wanted, func(a, b string) bool { return fields.Key(a) == fields.Key(b) }); {
	case err != nil || found == nil:
		return err
	case w.NoHeader && isSame:
		return errors.New("it has a header, and the new files would have none")
	case w.NoHeader && len(found) != len(wanted):
		return fmt.Errorf("it has %d columns, and the new files would have %d", len(found), len(wanted))
	case !w.NoHeader && !isSame:
		return fmt.Errorf("its header is %.40q, and that of the new files would be %.40q", found, wanted)
	}
	return nil
}
