package tables

import (
	"encoding"
	"encoding/binary"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/where"
)

// cell sets a value from one column of the current record.
type cell func(*format.Value) error

// fieldReader sets a value from a field of a struct.
type fieldReader func(field unsafe.Pointer, v *format.Value) error

// readerOf returns the kind and reader for a field. t is the field's type, or the type that it points to. The
// reader is nil for a type that a folder's name cannot hold.
func readerOf(f fields.Field, t reflect.Type) (format.Kind, fieldReader) {
	switch {
	case t.Kind() == reflect.Pointer:
		kind, read := readerOf(f, t.Elem())
		if read == nil {
			return kind, nil
		}
		return kind, func(field unsafe.Pointer, v *format.Value) error {
			if target := *(*unsafe.Pointer)(field); target != nil {
				return read(target, v)
			}
			*v = format.Value{}
			return nil
		}
	case t == reflect.TypeFor[time.Time]() && f.Has("date"):
		return format.Date, plain(func(t time.Time) format.Value { return format.Value{Kind: format.Date, Time: wallClock(t)} })
	case t == reflect.TypeFor[time.Time]() && f.Has("zoneless"):
		return format.Time, plain(func(t time.Time) format.Value { return format.Value{Kind: format.Time, Time: wallClock(t)} })
	case t == reflect.TypeFor[time.Time]():
		return format.Time, plain(func(t time.Time) format.Value { return format.Value{Kind: format.Time, Time: t} })
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return format.String, func(field unsafe.Pointer, v *format.Value) error {
			text, err := reflect.NewAt(t, field).Interface().(encoding.TextMarshaler).MarshalText()
			*v = format.Value{Kind: format.String, Text: string(text)}
			return err
		}
	case t.Kind() == reflect.String:
		kind := format.String
		if strings.Contains(f.Options, "decimal(") {
			kind = format.Decimal
		}
		return kind, plain(func(s string) format.Value { return format.Value{Kind: kind, Text: s} })
	}
	scalar := scalars[t.Kind()]
	return scalar.kind, scalar.read
}

var scalars = map[reflect.Kind]struct {
	kind format.Kind
	read fieldReader
}{
	reflect.Bool:    {format.Bool, plain(func(b bool) format.Value { return format.Value{Kind: format.Bool, Bool: b} })},
	reflect.Int:     {format.Int, plain(intValue[int])},
	reflect.Int8:    {format.Int, plain(intValue[int8])},
	reflect.Int16:   {format.Int, plain(intValue[int16])},
	reflect.Int32:   {format.Int, plain(intValue[int32])},
	reflect.Int64:   {format.Int, plain(intValue[int64])},
	reflect.Uint8:   {format.Int, plain(intValue[uint8])},
	reflect.Uint16:  {format.Int, plain(intValue[uint16])},
	reflect.Uint32:  {format.Int, plain(intValue[uint32])},
	reflect.Uint:    {format.Decimal, plain(func(n uint) format.Value { return where.Unsigned(uint64(n)) })},
	reflect.Uint64:  {format.Decimal, plain(where.Unsigned)},
	reflect.Float32: {format.Float, plain(float32Value)},
	reflect.Float64: {format.Float, plain(func(x float64) format.Value { return format.Value{Kind: format.Float, Float: x} })},
}

func plain[F any](valueOf func(F) format.Value) fieldReader {
	return func(field unsafe.Pointer, v *format.Value) error {
		*v = valueOf(*(*F)(field))
		return nil
	}
}

func intValue[N int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](n N) format.Value {
	return format.Value{Kind: format.Int, Int: int64(n)}
}

// float32Value converts through the shortest digits, so that 0.1 does not become 0.10000000149011612.
func float32Value(x float32) format.Value {
	var digits [32]byte
	wide, _ := strconv.ParseFloat(string(strconv.AppendFloat(digits[:0], float64(x), 'g', -1, 32)), 64) // it parses whatever AppendFloat writes
	return format.Value{Kind: format.Float, Float: wide}
}

// wallClock returns the time in UTC whose clock reads as t's does. A Parquet file stores that for a
// date and for a time without a zone.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.Add(time.Duration(offset) * time.Second).UTC()
}

func appendKey(key []byte, v *format.Value) []byte {
	switch key = append(key, byte(v.Kind)); v.Kind {
	case format.Null:
		return key
	case format.Bool:
		return strconv.AppendBool(key, v.Bool)
	case format.Int:
		return binary.AppendVarint(key, v.Int)
	case format.Float:
		if math.IsNaN(v.Float) { // all bit patterns of NaN share one folder
			return binary.AppendUvarint(key, math.Float64bits(math.NaN()))
		}
		return binary.AppendUvarint(key, math.Float64bits(v.Float))
	case format.Date, format.Time:
		return binary.AppendVarint(binary.AppendVarint(key, v.Time.Unix()), int64(v.Time.Nanosecond()))
	}
	return append(binary.AppendUvarint(key, uint64(len(v.Text))), v.Text...)
}
