package csvfile

import (
	"fmt"
	"strings"
	"unicode"
)

// Quoting is how a file protects the separators and line ends within a cell.
type Quoting uint8

const (
	// DoubledQuotes is the standard: "say ""hi""".
	DoubledQuotes Quoting = iota
	// BackslashQuotes is what Spark writes by default: "say \"hi\"".
	BackslashQuotes
	// NoQuotes makes a quote a character like any other, as in many TSV files.
	NoQuotes
)

// DateOrder says what 01/02/2024 is. The zero value refuses such a date.
type DateOrder uint8

const (
	// DayFirst makes it the first of February.
	DayFirst DateOrder = iota + 1
	// MonthFirst makes it the second of January.
	MonthFirst
)

// usualSeparators are the candidates when a file's separator is detected, in order of preference.
const usualSeparators = ",\t;|"

func checkSeparator(r rune) error {
	if r < 0 || r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("\"\\\r\n", r) {
		return fmt.Errorf("the Separator %q is not allowed: it must be ASCII, and no letter, digit, quote, backslash or line end", r)
	}
	return nil
}
