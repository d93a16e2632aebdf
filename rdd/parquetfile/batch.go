package parquetfile

import (
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/parquet-go/parquet-go"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/jsontext"
)

// batch holds the values of the latest records, by leaf.
type batch struct {
	nanoseconds bool
	columns     [][]parquet.Value
	count       int
	// text has a copy of each string, because nothing of a record may be kept.
	text []byte
}

func (b *batch) newColumn() int {
	b.columns = append(b.columns, nil)
	return len(b.columns) - 1
}

func (b *batch) add(column int, v parquet.Value, repetition, definition int) {
	b.columns[column] = append(b.columns[column], v.Level(repetition, definition, column))
	b.count++
}

func (b *batch) keep(text string) []byte {
	b.text = append(b.text, text...)
	return b.text[len(b.text)-len(text):]
}

func (b *batch) size() int64 { return int64(len(b.text) + b.count*int(unsafe.Sizeof(parquet.Value{}))) }

func (b *batch) writeTo(file *parquet.GenericWriter[any]) error {
	if b.count == 0 { // parquet-go would compute a pointer from nil
		return nil
	}
	for i, w := range file.ColumnWriters() {
		if _, err := w.WriteRowValues(b.columns[i]); err != nil {
			return err
		}
		b.columns[i] = b.columns[i][:0]
	}
	b.count, b.text = 0, b.text[:0]
	return nil
}

// storer turns a cell that is not null into what is stored. It is the reverse of a decoder.
type storer func(cell *format.Value) (parquet.Value, error)

func (b *batch) storerFor(c format.Column) (parquet.Node, storer) {
	switch c.Kind {
	case format.Bool:
		return parquet.Leaf(parquet.BooleanType), func(cell *format.Value) (parquet.Value, error) {
			return parquet.BooleanValue(cell.Bool), nil
		}
	case format.Int:
		return parquet.Int(64), func(cell *format.Value) (parquet.Value, error) { return parquet.Int64Value(cell.Int), nil }
	case format.Float:
		return parquet.Leaf(parquet.DoubleType), func(cell *format.Value) (parquet.Value, error) {
			return parquet.DoubleValue(cell.Float), nil
		}
	case format.Decimal:
		stored := decimalType(c.Precision)
		return parquet.Decimal(c.Scale, c.Precision, stored), func(cell *format.Value) (parquet.Value, error) {
			return decimalValue(cell.Text, c, stored)
		}
	case format.Date:
		return parquet.Date(), storeDate
	case format.Time:
		if b.nanoseconds {
			return parquet.Timestamp(parquet.Nanosecond), storeNanoseconds
		}
		return parquet.Timestamp(parquet.Microsecond), storeMicroseconds
	case format.Bytes:
		return parquet.Encoded(parquet.Leaf(parquet.ByteArrayType), &parquet.Plain), func(cell *format.Value) (parquet.Value, error) {
			return parquet.ByteArrayValue(b.keep(cell.Text)), nil
		}
	case format.JSON:
		return parquet.Encoded(parquet.JSON(), &parquet.Plain), b.storeText
	}
	return parquet.Encoded(parquet.String(), &parquet.RLEDictionary), b.storeText
}

func (b *batch) storeText(cell *format.Value) (parquet.Value, error) {
	if !utf8.ValidString(cell.Text) {
		return parquet.Value{}, jsontext.ErrNotUTF8
	}
	return parquet.ByteArrayValue(b.keep(cell.Text)), nil
}

func storeDate(cell *format.Value) (parquet.Value, error) {
	_, offset := cell.Time.Zone()
	seconds := cell.Time.Unix() + int64(offset)
	days := int32(seconds / secondsPerDay)
	if int64(days)*secondsPerDay != seconds || cell.Time.Nanosecond() != 0 {
		return parquet.Value{}, fmt.Errorf("%v is not a date, which starts at midnight", cell.Time)
	}
	return parquet.Int32Value(days), nil
}

var errFineTime = errors.New("it is finer than a microsecond: truncate it, or write nanoseconds")

func storeMicroseconds(cell *format.Value) (parquet.Value, error) {
	switch t := cell.Time; {
	case t.Nanosecond()%1000 != 0:
		return parquet.Value{}, fmt.Errorf("%v: %w", t, errFineTime)
	case !time.UnixMicro(t.UnixMicro()).Equal(t):
		return parquet.Value{}, fmt.Errorf("%v is too far from 1970", t)
	}
	return parquet.Int64Value(cell.Time.UnixMicro()), nil
}

func storeNanoseconds(cell *format.Value) (parquet.Value, error) {
	if t := cell.Time; t.Before(time.Unix(0, math.MinInt64)) || t.After(time.Unix(0, math.MaxInt64)) {
		return parquet.Value{}, fmt.Errorf("%v is too far from 1970 for nanoseconds", t)
	}
	return parquet.Int64Value(cell.Time.UnixNano()), nil
}

func (b *batch) bindRow(columns []format.Column) (parquet.Node, func(record any) error, error) {
	var root group
	stores := make([]storer, len(columns))
	for i, c := range columns {
		if err := checkDecimal(c); err != nil && c.Kind == format.Decimal {
			return nil, nil, err
		}
		var leaf parquet.Node
		leaf, stores[b.newColumn()] = b.storerFor(columns[i])
		root.add(c.Name, parquet.Optional(leaf))
	}
	return &root, func(record any) error {
		row := *record.(*format.Row)
		if err := fields.CheckRow(row, columns); err != nil {
			return err
		}
		for i, store := range stores {
			if row[i].Kind == format.Null {
				b.add(i, parquet.Value{}, 0, 0)
				continue
			}
			v, err := store(&row[i])
			if err != nil {
				return fmt.Errorf("column %q: %w", columns[i].Name, err)
			}
			b.add(i, v, 0, 1)
		}
		return nil
	}, nil
}

// group keeps its fields in order, where a parquet.Group sorts them by name.
type group struct {
	parquet.Group
	fields []parquet.Field
}

func (g *group) Fields() []parquet.Field { return g.fields }

func (g *group) add(name string, n parquet.Node) {
	g.fields = append(g.fields, parquet.Group{name: n}.Fields()...)
}
