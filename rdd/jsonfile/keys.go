package jsonfile

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/pathcolumn"
)

const (
	// maxColumns refuses a file whose keys are data, such as user ids. Its rows would be nearly all null.
	maxColumns = 10_000
	// maxDigits is the widest decimal that Spark has.
	maxDigits = 38
)

// Keys is a format.Reader that finds the columns of JSON Lines. It reads every line, so a key that
// first appears late is not missed. Each split gives one record, and format.Union of them all is
// the same however the files are divided.
//
// A column gets the narrowest kind that holds all its values exactly. Objects, arrays and
// columns of mixed values get format.JSON. Strings are never taken for dates or numbers. The columns
// in the file's path come last.
type Keys struct{}

// Check implements format.Reader.
func (Keys) Check() error { return nil }

// CheckCondition implements format.Filterer. A condition only leaves out the files whose path it rules out.
func (Keys) CheckCondition(format.Condition) error { return nil }

// Read implements format.Reader.
func (Keys) Read(s format.Split, yield func([]format.Column) bool) error {
	var columns []format.Column
	byName := map[string]int{}
	places := newKeyTable(func(name string) int {
		if _, known := byName[name]; !known {
			name = strings.Clone(name)
			byName[name], columns = len(columns), append(columns, format.Column{Name: name})
		}
		return byName[name]
	})
	err := readLines(s, true, func(line string) (bool, error) {
		if err := checkSyntax(line); err != nil {
			return false, err
		}
		for i, value := range places.members(line) {
			if c := columnFor(value); c.Kind != columns[i].Kind || c.Precision > columns[i].Precision {
				columns[i] = columns[i].Widen(c)
			}
		}
		return len(columns) <= maxColumns, nil
	})
	switch {
	case err != nil:
		return err
	case len(columns) > maxColumns:
		return fmt.Errorf("the records have over %d different keys, such as %q, which is too many for columns", maxColumns, columns[maxColumns].Name)
	}
	yield(pathcolumn.AppendTo(columns, s))
	return nil
}

func columnFor(value string) format.Column {
	switch value[0] {
	case 'n':
		return format.Column{Kind: format.Null}
	case '"':
		return format.Column{Kind: format.String}
	case 't', 'f':
		return format.Column{Kind: format.Bool}
	case '{', '[':
		return format.Column{Kind: format.JSON}
	}
	digits := len(strings.TrimPrefix(value, "-"))
	if !isInteger(value) {
		if _, exact := parseFloat(value); exact {
			return format.Column{Kind: format.Float}
		}
		return format.Column{Kind: format.JSON}
	}
	switch i, err := strconv.ParseInt(value, 10, 64); {
	case err == nil && -1<<53 <= i && i <= 1<<53:
		return format.Column{Kind: format.Int}
	case err == nil:
		return format.Column{Kind: format.Int, Precision: digits}
	case digits <= maxDigits:
		return format.Column{Kind: format.Decimal, Precision: digits}
	}
	return format.Column{Kind: format.JSON}
}

// isInteger takes a valid number.
func isInteger(number string) bool {
	for i := range len(number) {
		if number[i] == '.' || number[i] > '9' {
			return false
		}
	}
	return true
}
