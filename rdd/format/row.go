package format

import (
	"fmt"
	"time"
)

// Kind is the type of a column, or of a value in it.
type Kind uint8

// The kinds. A column of kind Null has had no other value.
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
)

func (k Kind) String() string {
	if names := [...]string{"null", "string", "bool", "int", "float", "decimal", "date", "time", "bytes"}; int(k) < len(names) {
		return names[k]
	}
	return fmt.Sprintf("kind %d", uint8(k))
}

// Column describes one column of a flat file.
type Column struct {
	Name string
	Kind Kind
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
