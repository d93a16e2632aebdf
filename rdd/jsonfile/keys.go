package jsonfile

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/vonk/vonk/rdd/format"
)

const (
	// maxColumns stops a file that has data for keys from making rows that are nearly all null.
	maxColumns = 10_000
	// maxDigits is the widest decimal that Spark has.
	maxDigits = 38
)

// Keys is a format.Reader that finds the columns of JSON Lines. It reads every line, so a key that
// first appears late is not missed. Each split gives one record, and format.Union of them all is
// the same however the files are divided.
//
// A column gets the narrowest kind that holds all its values exactly. Objects, arrays and
// columns of mixed values get format.JSON. Strings are never taken for dates or numbers.
type Keys struct{}

// Check implements format.Reader.
func (Keys) Check() error { return nil }

// Read implements format.Reader.
func (Keys) Read(s format.Split, yield func([]format.Column) bool) error {
	var columns []format.Column
	places := map[string]int{}
	valid := func(line string) (string, error) { return line, checkSyntax(line) }
	err := readLines(s, true, valid, func(line string) bool {
		for key, value := range members(line) {
			name := unquote(key)
			i, known := places[name]
			if !known {
				name, i = strings.Clone(name), len(columns)
				places[name], columns = i, append(columns, format.Column{Name: name})
			}
			columns[i] = columns[i].Widen(columnFor(value))
		}
		return len(columns) <= maxColumns
	})
	switch {
	case err != nil:
		return err
	case len(columns) > maxColumns:
		return fmt.Errorf("the records have over %d different keys, such as %q, which is too many for columns", maxColumns, columns[maxColumns].Name)
	}
	yield(columns)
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
	if strings.ContainsAny(value, ".eE") {
		if _, exact := parseFloat(value); exact {
			return format.Column{Kind: format.Float}
		}
		return format.Column{Kind: format.JSON}
	}
	digits := len(strings.TrimPrefix(value, "-"))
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
