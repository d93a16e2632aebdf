package parquetfile

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"
	"unsafe"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/jsontext"
	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

// storer adds a cell that is not null to a column. It is the reverse of a decoder.
type storer func(leaf *column.Writer, cell *format.Value, repetition int) error

var textType = storedType{physical: meta.ByteArray, logical: new(meta.StringType), order: column.UTF8}

func (w writeOptions) storerFor(c format.Column) (storedType, storer) {
	switch c.Kind {
	case format.Bool:
		return storedType{physical: meta.Boolean}, func(leaf *column.Writer, cell *format.Value, repetition int) error {
			leaf.AddNumber(int64(*(*uint8)(unsafe.Pointer(&cell.Bool))), repetition)
			return nil
		}
	case format.Int:
		return intType(64, true), func(leaf *column.Writer, cell *format.Value, repetition int) error {
			leaf.AddNumber(cell.Int, repetition)
			return nil
		}
	case format.Float:
		return storedType{physical: meta.Double}, func(leaf *column.Writer, cell *format.Value, repetition int) error {
			leaf.AddNumber(int64(math.Float64bits(cell.Float)), repetition)
			return nil
		}
	case format.Decimal:
		return decimalStorer(c)
	case format.Date, format.Time:
		t, count := w.timeCounter(c)
		return t, func(leaf *column.Writer, cell *format.Value, repetition int) error {
			n, err := count(cell.Time)
			leaf.AddNumber(n, repetition)
			return err
		}
	case format.Bytes:
		return storedType{physical: meta.ByteArray}, func(leaf *column.Writer, cell *format.Value, repetition int) error {
			leaf.AddBytes(cell.Text, repetition)
			return nil
		}
	}
	t := textType
	if c.Kind == format.JSON {
		t.logical = new(meta.JsonType)
	}
	return t, func(leaf *column.Writer, cell *format.Value, repetition int) error {
		return storeText(leaf, cell.Text, repetition)
	}
}

func intType(bits int, signed bool) storedType {
	t := storedType{physical: meta.Int32, logical: &meta.IntType{BitWidth: int8(bits), IsSigned: signed}}
	if bits == 64 {
		if t.physical = meta.Int64; !signed {
			t.order = column.Unsigned
		}
	}
	return t
}

func storeText(leaf *column.Writer, text string, repetition int) error {
	if !utf8.ValidString(text) {
		return jsontext.ErrNotUTF8
	}
	leaf.AddBytes(text, repetition)
	return nil
}

// decimalStorer uses the smallest type that holds the column's digits.
func decimalStorer(c format.Column) (storedType, storer) {
	t := storedType{physical: meta.Int32, logical: &meta.DecimalType{Scale: int32(c.Scale), Precision: int32(c.Precision)}}
	if c.Precision > int64Digits {
		t.physical, t.length, t.order = meta.FixedLenByteArray, decimalBytes(c.Precision), column.TwosComplement
	} else if c.Precision > int32Digits {
		t.physical = meta.Int64
	}
	var digits []byte
	stored := make([]byte, t.length)
	return t, func(leaf *column.Writer, cell *format.Value, repetition int) (err error) {
		if digits, err = appendDigits(digits[:0], cell.Text, c); err != nil {
			return err
		} else if t.length > 0 {
			putTwosComplement(stored, digits)
			leaf.AddBytes(string(stored), repetition)
			return nil
		}
		n, err := strconv.ParseInt(string(digits), 10, 64)
		leaf.AddNumber(n, repetition)
		return err
	}
}

// timeCounter returns a column's stored type, and the function that converts a date or time to the stored
// number.
func (w writeOptions) timeCounter(c format.Column) (storedType, func(time.Time) (int64, error)) {
	if c.Kind == format.Date {
		return storedType{physical: meta.Int32, logical: new(meta.DateType)}, countDays
	}
	logical, count := &meta.TimestampType{IsAdjustedToUTC: !c.Zoneless, Unit: microseconds}, countMicroseconds
	if w.Nanoseconds {
		logical.Unit, count = meta.TimeUnit{Value: new(meta.NanoSeconds)}, countNanoseconds
	}
	return storedType{physical: meta.Int64, logical: logical}, func(t time.Time) (int64, error) {
		if c.Zoneless { // store the wall-clock time
			_, offset := t.Zone()
			t = t.Add(time.Duration(offset) * time.Second)
		}
		if w.TruncateTimes {
			t = t.Add(-time.Duration(t.Nanosecond() % 1000))
		}
		return count(t)
	}
}

func countDays(t time.Time) (int64, error) {
	_, offset := t.Zone()
	seconds := t.Unix() + int64(offset)
	days := int64(int32(seconds / secondsPerDay))
	if days*secondsPerDay != seconds || t.Nanosecond() != 0 {
		return 0, fmt.Errorf("%v is not a date, which starts at midnight", t)
	}
	return days, nil
}

var errFineTime = errors.New("it is finer than a microsecond: have the writer truncate times, or write nanoseconds")

func countMicroseconds(t time.Time) (int64, error) {
	switch {
	case t.Nanosecond()%1000 != 0:
		return 0, fmt.Errorf("%v: %w", t, errFineTime)
	case !time.UnixMicro(t.UnixMicro()).Equal(t):
		return 0, fmt.Errorf("%v is too far from 1970", t)
	}
	return t.UnixMicro(), nil
}

func countNanoseconds(t time.Time) (int64, error) {
	if t.Before(time.Unix(0, math.MinInt64)) || t.After(time.Unix(0, math.MaxInt64)) {
		return 0, fmt.Errorf("%v is too far from 1970 for nanoseconds", t)
	}
	return t.UnixNano(), nil
}
