package jsonfile

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/jsontext"
)

type rowParser struct {
	columns []format.Column
	// places has the index of each key's column, or -1.
	places *keyTable[int]
	seen   []bool
}

func newRowParser(columns []format.Column) *rowParser {
	byName := map[string]int{}
	for i, c := range columns {
		byName[c.Name] = i + 1
	}
	return &rowParser{columns, newKeyTable(func(name string) int { return byName[name] - 1 }), make([]bool, len(columns))}
}

func (p *rowParser) parse(line string) (format.Row, error) {
	if err := checkSyntax(line); err != nil {
		return nil, err
	}
	row := make(format.Row, len(p.columns))
	clear(p.seen)
	for i, value := range p.places.members(line) {
		switch {
		case i < 0:
			continue
		case p.seen[i]:
			return nil, repeatedKey(p.columns[i].Name)
		case value != "null" && !parseColumn(value, &p.columns[i], &row[i]):
			return nil, misfit(p.columns[i], value)
		}
		p.seen[i] = true
	}
	return row, nil
}

func repeatedKey(name string) error { return fmt.Errorf("the key %q appears twice", name) }

func misfit(c format.Column, value string) error {
	return fmt.Errorf("field %q: %.40s does not fit the kind %v", c.Name, value, c.Kind)
}

func parseColumn(value string, c *format.Column, cell *format.Value) bool {
	if c.Zoneless && c.Kind == format.Time {
		t, err := time.Parse(`"`+jsontext.ZonelessLayout+`"`, value)
		*cell = format.Value{Kind: format.Time, Time: t}
		return err == nil
	}
	return parseCell(value, c.Kind, cell)
}

// parseCell also accepts a value in quotes, since JSON holds dates, bytes and NaN as strings.
func parseCell(value string, kind format.Kind, cell *format.Value) bool {
	if cell.Kind = kind; value[0] == '"' && kind != format.JSON {
		value = unquote(value)
	}
	var err error
	switch kind {
	case format.String, format.JSON:
		cell.Text = value
	case format.Bool:
		cell.Bool = value == "true"
		return cell.Bool || value == "false"
	case format.Int:
		cell.Int, err = strconv.ParseInt(value, 10, 64)
	case format.Float:
		var exact bool
		cell.Float, exact = parseFloat(value)
		return exact
	case format.Decimal:
		cell.Text = value
		return value != "" && strings.Trim(value, "-.0123456789") == "" && isValid(value)
	case format.Date:
		cell.Time, err = time.Parse(time.DateOnly, value)
	case format.Time:
		cell.Time, err = time.Parse(time.RFC3339, value)
	case format.Bytes:
		var decoded []byte
		decoded, err = base64.StdEncoding.DecodeString(value)
		cell.Text = string(decoded)
	default:
		return false
	}
	return err == nil
}

// parseFloat also reports whether no digit was lost: whether the float prints as the same number, given as
// many digits.
func parseFloat(number string) (x float64, exact bool) {
	x, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return 0, false
	}
	switch number {
	case "NaN", "Infinity", "-Infinity":
		return x, true
	}
	const alwaysExact = 15
	if len(number) <= alwaysExact && !strings.ContainsAny(number, "eE") {
		return x, true
	}
	digits := significant(number)
	return x, digits == significant(strconv.FormatFloat(x, 'e', -1, 64)) ||
		digits == significant(strconv.FormatFloat(x, 'e', len(digits)-1, 64)) && len(digits) <= 17
}

func significant(number string) string {
	if at := strings.IndexAny(number, "eE"); at >= 0 {
		number = number[:at]
	}
	return strings.Trim(strings.Replace(number, ".", "", 1), "-0")
}
