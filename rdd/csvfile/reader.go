package csvfile

import (
	"errors"
	"fmt"
	"reflect"
	"time"
	"unsafe"

	"github.com/vonk/vonk/rdd/csvfile/internal/cells"
	"github.com/vonk/vonk/rdd/csvfile/internal/syntax"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/pathcolumn"
)

// Reader reads CSV and TSV files as records of type T, which is a struct or [format.Row].
// The zero value suits most files.
type Reader[T any] struct {
	// Separator stands between cells. Zero finds a comma, tab, semicolon or bar in each file.
	Separator rune
	Quoting   Quoting
	// KeepSpaces keeps the spaces and tabs around a cell that has no quotes.
	KeepSpaces bool

	// HeaderLine is the header's line, counting from 1. Zero finds it.
	HeaderLine int
	// NoHeader says that there is none, and that the columns are T's, in order.
	NoHeader bool

	// Decimal is the decimal mark, '.' or ','; the other is then a thousands mark. Zero
	// is '.', but a number that suggests otherwise fails the job.
	Decimal rune
	Dates   DateOrder
	// TimeLayouts are layouts for [time.Parse], to try in place of the common spellings.
	TimeLayouts []string
	// Location is the zone of times that have no offset. Nil is UTC.
	Location *time.Location
	// Nulls are words such as "NA" that count as an empty cell, in a field that can be nil.
	Nulls []string
	// UnescapeFormulas undoes the Writer's EscapeFormulas.
	UnescapeFormulas bool

	// Columns are those of each format.Row. One that a file lacks is null. See [Header].
	Columns []format.Column
}

// Check refuses a record type or an option.
func (r Reader[T]) Check() error { return r.untyped().check() }

// CheckCondition refuses a condition of rdd.Where whose value does not suit its field.
func (r Reader[T]) CheckCondition(c format.Condition) error { return r.untyped().checkCondition(c) }

// Read yields the records that start in the split.
func (r Reader[T]) Read(s format.Split, yield func(T) bool) error {
	var record, zero T
	rows, err := r.untyped().newScan(s, unsafe.Pointer(&record), func() { record = zero })
	if rows == nil {
		return err
	}
	for rows.next() {
		if !yield(record) {
			return nil
		}
	}
	return rows.err
}

// Survey returns, for each state before the split, the state after it.
func (r Reader[T]) Survey(s format.Split) ([]byte, error) { return r.untyped().survey(s) }

// Hints returns the state that each split starts in.
func (Reader[T]) Hints(surveys [][]byte) ([][]byte, error) { return startStates(surveys) }

func (r Reader[T]) untyped() reader { return reader{options(r), reflect.TypeFor[T]()} }

// options has the fields of a Reader, which are the same for every T.
type options Reader[format.Row]

// reader is a Reader without its type parameter, so that its code is compiled only once.
type reader struct {
	options
	record reflect.Type
}

func (r reader) check() error {
	_, err := r.targets(new(valueFormat))
	switch {
	case err != nil:
		return err
	case r.Decimal != 0 && r.Decimal != '.' && r.Decimal != ',':
		return fmt.Errorf("the Decimal mark %q is neither '.' nor ','", r.Decimal)
	case r.Dates > MonthFirst || r.Quoting > NoQuotes:
		return errors.New("the options Dates and Quoting take only this package's constants")
	case r.HeaderLine < 0 || r.HeaderLine > 0 && r.NoHeader:
		return errors.New("the option HeaderLine counts from 1, and does not go with NoHeader")
	}
	return checkSeparator(r.Separator)
}

func (r reader) checkCondition(c format.Condition) error {
	if len(r.Columns) > 0 { // the column may be a folder's, which is compared as the value's type
		return nil
	}
	vf := new(valueFormat)
	targets, err := r.targets(vf)
	if err == nil {
		_, err = conditionOf(c, targets, vf)
	}
	return err
}

func (r reader) targets(vf *valueFormat) ([]target, error) {
	columns, err := columnsOf(r.record, r.Columns)
	if err != nil {
		return nil, err
	}
	return targetsOf(columns, vf)
}

// search says how to find the header of a file that has these targets.
func (r reader) search(targets []target) headerSearch {
	return headerSearch{
		dialect: syntax.Dialect{
			Separator: byte(r.Separator), KeepSpaces: r.KeepSpaces,
			Quotes: r.Quoting != NoQuotes, Backslash: r.Quoting == BackslashQuotes,
		},
		line: r.HeaderLine, none: r.NoHeader, targets: targets, rows: r.record == rowType,
		decimalComma: r.Decimal == ',', unescape: r.UnescapeFormulas,
	}
}

// open reads the head of the split's file. The table is nil if the file is blank.
func (r reader) open(s format.Split) (*input, *table, *valueFormat, error) {
	vf := &valueFormat{
		numbers:  cells.Numbers{Point: byte(r.Decimal)},
		times:    cells.Times{DayFirst: r.Dates == DayFirst, MonthFirst: r.Dates == MonthFirst, Layouts: r.TimeLayouts, Location: r.Location},
		nulls:    r.Nulls,
		unescape: r.UnescapeFormulas,
	}
	if r.Location == nil {
		vf.times.Location = time.UTC
	}
	targets, err := r.targets(vf)
	if err != nil {
		return nil, nil, nil, err
	}
	path := pathcolumn.NewSetter(s)
	for i := range targets {
		targets[i].inPath = path.Has(targets[i].name)
	}
	q := r.search(targets)
	if q.conditions, err = conditionsOf(s.Conditions(), targets, vf); err != nil {
		return nil, nil, nil, err
	}
	in, t, err := q.open(s)
	if t != nil {
		vf.numbers.AmbiguousPoint = r.Decimal == 0 && t.ambiguousPoints
		t.path = path
		if err := t.bindPath(targets); err != nil {
			return nil, nil, nil, err
		}
	}
	return in, t, vf, err
}
