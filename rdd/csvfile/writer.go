package csvfile

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
)

// Writer writes structs or [format.Row] as standard CSV, with LF line ends and a header in
// every file. The zero value is ready to use.
type Writer struct {
	// Separator stands between cells. Zero is a comma, and a tab makes .tsv files.
	Separator rune
	NoHeader  bool
	// EscapeFormulas puts an apostrophe before text that a spreadsheet would run: what
	// starts with =, +, -, @ or a control character, and is not a plain number.
	EscapeFormulas bool
	// Columns are those of each format.Row.
	Columns []format.Column
}

func init() { format.Register[Writer]() }

// Extension is ".csv" or ".tsv".
func (w Writer) Extension() string {
	if w.Separator == '\t' {
		return ".tsv"
	}
	return ".csv"
}

// NewEncoder starts a file, or refuses a record type or an option.
func (w Writer) NewEncoder(out io.Writer, record reflect.Type) (format.Encoder, error) {
	if err := checkSeparator(w.Separator); err != nil {
		return nil, err
	}
	columns, err := columnsOf(record, w.Columns)
	if err != nil {
		return nil, err
	}
	e := &encoder{out: out, separator: byte(cmp.Or(w.Separator, ',')), escape: w.EscapeFormulas}
	// A Row's Decimal is text that may hold a comma.
	e.quotesNumbers = strings.IndexByte(usualSeparators, e.separator) < 0 || record == rowType
	if e.sources, err = sourcesOf(columns, e.separator); err != nil {
		return nil, err
	}
	if !w.NoHeader {
		e.quoting = quotingOf(e.separator, true)
		for _, c := range columns {
			e.appendCell([]byte(c.name), true)
		}
		err = e.endRow()
	}
	e.quoting = quotingOf(e.separator, w.NoHeader || w.EscapeFormulas || len(columns) == 1)
	return e, err
}

type encoder struct {
	out       io.Writer
	separator byte
	escape    bool
	quoting   *quoting
	// quotesNumbers is whether a number or time may hold the separator.
	quotesNumbers bool
	sources       []source
	// row has a separator after each cell. It and cell are reused.
	row, cell []byte
}

func (e *encoder) Encode(record any) error {
	base := reflect.ValueOf(record).UnsafePointer()
	if row, ok := record.(*format.Row); ok {
		if len(*row) != len(e.sources) {
			return fmt.Errorf("a row has %d values, for %d Columns", len(*row), len(e.sources))
		}
		base = rowBase(*row)
	}
	e.row = e.row[:0]
	for i := range e.sources {
		s := &e.sources[i]
		value := unsafe.Add(base, s.offset)
		if s.isNull != nil && s.isNull(value) {
			e.row = append(e.row, e.separator)
			continue
		}
		var err error
		if e.cell, err = s.append(e.cell[:0], value); err != nil {
			return fmt.Errorf("%s: %w", s.label, err)
		}
		if s.textual || e.quotesNumbers {
			e.appendCell(e.cell, s.textual)
		} else {
			e.row = append(append(e.row, e.cell...), e.separator)
		}
	}
	if len(e.row) == len(e.sources) {
		e.markNulls()
	}
	return e.endRow()
}

// markNulls keeps a row of only nulls from looking like a blank row. It writes "" in a column that is not
// text, which every reader takes for a null. If all columns are text, it writes allNull.
func (e *encoder) markNulls() {
	if i := slices.IndexFunc(e.sources, func(s source) bool { return !s.textual }); i >= 0 {
		e.row = slices.Insert(e.row, i, '"', '"')
	} else {
		e.row = slices.Insert(e.row, 0, []byte(allNull)...)
	}
}

func (e *encoder) appendCell(text []byte, textual bool) {
	if e.escape && textual && isFormula(unsafe.String(unsafe.SliceData(text), len(text))) {
		text = slices.Insert(text, 0, '\'')
	}
	if e.quoting.needed(text) {
		e.row = appendQuoted(e.row, text)
	} else {
		e.row = append(e.row, text...)
	}
	e.row = append(e.row, e.separator)
}

func (e *encoder) endRow() error {
	e.row[len(e.row)-1] = '\n'
	_, err := e.out.Write(e.row)
	return err
}

func (*encoder) Close() error { return nil }
