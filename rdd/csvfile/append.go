package csvfile

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/tables"
)

func init() {
	tables.Register(tables.Format[Writer]{Tag: "csv", Columns: func(w *Writer) *[]format.Column { return &w.Columns }, CheckFile: checkAppend})
}

// checkAppend wants the same header. The order counts, since Spark goes by a column's place.
func checkAppend(w Writer, record reflect.Type, file format.Split) error {
	columns, err := columnsOf(record, w.Columns)
	if err != nil || w.NoHeader {
		return err
	}
	var wanted, found []string
	for _, c := range columns {
		wanted = append(wanted, c.name)
	}
	err = Header{Separator: cmp.Or(w.Separator, ','), HeaderLine: 1}.Read(file, func(header []format.Column) bool {
		for _, c := range header {
			found = append(found, c.Name)
		}
		return true
	})
	if err == nil && found != nil && !slices.EqualFunc(found, wanted, func(a, b string) bool { return fields.Key(a) == fields.Key(b) }) {
		err = fmt.Errorf("its header is %.40q, and that of the new files would be %.40q", found, wanted)
	}
	return err
}
