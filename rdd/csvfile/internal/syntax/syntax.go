// Package syntax splits delimited text into records and cells. It implements the syntax twice. Parse returns
// one record's cells, and a state machine only tracks where records start, from anywhere in a file. The two
// must agree on all text, even malformed text.
package syntax

// Dialect is how a file marks its cells.
type Dialect struct {
	Separator byte
	// Quotes lets a cell that starts with a quote run to the closing one.
	Quotes bool
	// Backslash makes \" and \\ escapes within quotes, beside "".
	Backslash bool
	// KeepSpaces makes the spaces and tabs around a cell part of it.
	KeepSpaces bool
}

// class is what a byte means in a dialect. The classes that end a cell come last.
type class uint8

const (
	ordinary class = iota
	space
	quote
	backslash
	separator
	// lineEnd is CR or LF. So CRLF is followed by an empty record, which is dropped
	// like any blank row, and no boundary can fall inside a line end.
	lineEnd
)

// Syntax is a compiled Dialect.
type Syntax struct {
	Dialect
	classes [256]class
}

// Compile prepares a dialect for use.
func Compile(d Dialect) *Syntax {
	s := &Syntax{Dialect: d}
	if !d.KeepSpaces {
		s.classes[' '], s.classes['\t'] = space, space
	}
	if d.Quotes {
		s.classes['"'] = quote
	}
	if d.Backslash {
		s.classes['\\'] = backslash
	}
	s.classes['\r'], s.classes['\n'], s.classes[d.Separator] = lineEnd, lineEnd, separator
	return s
}
