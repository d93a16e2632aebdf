package format

import (
	"fmt"
	"time"
)

// Kind is the type of a column, or of a value in it.
type Kind uint8

// The kinds. A column has the kind Null if all its values are null.
const (
	Null Kind = iota
	String
	Bool
	Int
	Float
	// Decimal is an exact number, held as text such as "-12.50".
	Decimal
	// Date is held as midnight in UTC.
	Date
	Time
	// Bytes is held as text.
	Bytes
	// JSON is a value of any other shape, such as a list, held as JSON text.
	JSON
)

func (k Kind) String() string {
	if names := [...]string{"null", "string", "bool", "int", "float", "decimal", "date", "time", "bytes", "json"}; int(k) < len(names) {
		return names[k]
	}
	return fmt.Sprintf("kind %d", uint8(k))
}

// Column describes one column of a flat file.
type Column struct {
	Name string
	Kind Kind
	// A Decimal has up to Precision digits, of which Scale follow the point. An Int has
	// a Precision only if it is known to have values that a Float cannot hold.
	Precision, Scale int
	// Zoneless marks a Time that is a reading of a clock in no particular zone, such as Spark's
	// TIMESTAMP_NTZ. It is held as the time in UTC that reads the same, and written without a zone.
	Zoneless bool
	// Nesting is set by parquetfile.Schema for a list, map or group, whose kind is JSON. It lets a
	// parquetfile.Writer write the column with its nested type again, and not as text. Its contents are
	// private.
	Nesting string
}

// Union returns the columns of several files, in order of first appearance. A column whose kind differs
// between files gets a kind that holds both, or JSON if no other kind does.
func Union(files ...[]Column) []Column {
	var all []Column
	places := map[string]int{}
	for _, columns := range files {
		for _, c := range columns {
			if i, known := places[c.Name]; known {
				all[i] = all[i].Widen(c)
			} else {
				places[c.Name], all = len(all), append(all, c)
			}
		}
	}
	return all
}

// Widen returns c with a kind that also holds the values of other.
func (c Column) Widen(other Column) Column {
	const int64Digits = 19
	a, b := c, other
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == Null, a.Kind == Date && b.Kind == Time, a.Kind == String && b.Kind == Bytes:
	case a.Kind == Int && b.Kind == Float && a.Precision == 0:
	case a.Kind == Int && b.Kind == Decimal:
		b.Precision = max(b.Precision, int64Digits+b.Scale)
	case a.Kind == b.Kind && a.Zoneless == b.Zoneless && a.Nesting == b.Nesting:
		whole := max(a.Precision-a.Scale, b.Precision-b.Scale)
		b.Scale = max(a.Scale, b.Scale)
		b.Precision = whole + b.Scale
	default:
		b = Column{Kind: JSON}
	}
	b.Name = c.Name
	return b
}

// Row is a record whose columns are not known until the program runs. It has a value
// for each of the Columns that its Reader or Writer was given, in their order.
type Row []Value

// Value is one cell. Its Kind is its column's or Null, and says which field is set.
type Value struct {
	Kind  Kind
	Bool  bool
	Int   int64
	Float float64
	Text  string
	Time  time.Time
}
