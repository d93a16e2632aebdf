package fields

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/vonk/vonk/rdd/format"
)

// IsRow reports whether the records are of type format.Row. It fails if the option Columns is missing for
// rows, or is set for any other type.
func IsRow(record reflect.Type, columns []format.Column) (bool, error) {
	isRow := record == reflect.TypeFor[format.Row]()
	switch {
	case isRow && len(columns) == 0:
		return false, errors.New("records of type format.Row need the option Columns")
	case !isRow && len(columns) > 0:
		return false, fmt.Errorf("the option Columns is for records of type format.Row, not %v", record)
	}
	seen := map[string]bool{}
	for _, c := range columns {
		switch {
		case seen[c.Name]:
			return false, fmt.Errorf("the option Columns names %q twice", c.Name)
		case c.Kind > format.JSON:
			return false, fmt.Errorf("column %q has the unknown %v", c.Name, c.Kind)
		}
		seen[c.Name] = true
	}
	return isRow, nil
}

// CheckRow refuses a row that does not fit the columns.
func CheckRow(row format.Row, columns []format.Column) error {
	if len(row) != len(columns) {
		return fmt.Errorf("a row has %d values for %d columns", len(row), len(columns))
	}
	for i, c := range columns {
		if kind := row[i].Kind; kind != c.Kind && kind != format.Null {
			return fmt.Errorf("column %q is of kind %v, and a row has a value of kind %v for it", c.Name, c.Kind, kind)
		}
	}
	return nil
}
