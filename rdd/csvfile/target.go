package csvfile

import (
	"encoding"
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"time"
	"unsafe"

	"github.com/vonk/vonk/rdd/csvfile/internal/cells"
	"github.com/vonk/vonk/rdd/format"
)

// valueFormat is how one file writes its values.
type valueFormat struct {
	numbers  cells.Numbers
	times    cells.Times
	nulls    []string
	unescape bool
}

// target is a column that is being read.
type target struct {
	column
	setter
	// inPath says that the file's path has the column, so that the file may lack it.
	inPath bool
}

// setter stores a cell in a value of one type.
type setter struct {
	set func(value unsafe.Pointer, text string) error
	// nullable is whether an empty cell may leave the value zero.
	nullable bool
	// textual is whether the empty string is a value.
	textual bool
	numeric bool
	// alloc allocates a value of the type, for a field that is a pointer.
	alloc func() unsafe.Pointer
}

func targetsOf(columns []column, vf *valueFormat) ([]target, error) {
	targets := make([]target, len(columns))
	for i, c := range columns {
		t := target{column: c}
		if c.field == nil {
			t.setter = vf.valueSetter(c.kind, c.zoneless)
		} else if t.setter = vf.fieldSetter(c.field); t.set == nil {
			return nil, c.unsupported("an UnmarshalText method")
		}
		t.nullable = t.nullable || c.optional
		targets[i] = t
	}
	return targets, nil
}

func setterOf[V any](parse func(string) (V, error)) setter {
	return setter{
		set: func(value unsafe.Pointer, text string) (err error) {
			*(*V)(value), err = parse(text)
			return err
		},
		alloc: func() unsafe.Pointer { return unsafe.Pointer(new(V)) },
	}
}

// numberSetter converts the result of parse to V. parse has already checked that the number fits.
func numberSetter[V, Wide int8 | int16 | int32 | int64 | int | uint8 | uint16 | uint32 | uint64 | uint | float32 | float64](
	numbers *cells.Numbers, parse func(cells.Numbers, string, int) (Wide, error),
) setter {
	return setter{
		set: func(value unsafe.Pointer, text string) error {
			n, err := parse(*numbers, text, 8*int(unsafe.Sizeof(V(0))))
			*(*V)(value) = V(n)
			return err
		},
		alloc:   func() unsafe.Pointer { return unsafe.Pointer(new(V)) },
		numeric: true,
	}
}

// fieldSetter returns the zero setter for an unsupported type.
func (vf *valueFormat) fieldSetter(t reflect.Type) setter {
	switch {
	case t == timeType:
		return setterOf(func(text string) (time.Time, error) { return vf.times.Time(text) })
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return vf.unmarshalingSetter(t)
	case isBytes(t):
		s := setterOf(vf.bytes)
		s.textual, s.nullable = true, true
		return s
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		return pointerSetter(vf.fieldSetter(t.Elem()))
	}
	return vf.kindSetter(t.Kind())
}

func (vf *valueFormat) kindSetter(kind reflect.Kind) setter {
	switch n := &vf.numbers; kind {
	case reflect.String:
		s := setterOf(func(text string) (string, error) { return vf.text(text), nil })
		s.textual = true
		return s
	case reflect.Bool:
		return setterOf(cells.Bool)
	case reflect.Int:
		return numberSetter[int](n, cells.Numbers.Int)
	case reflect.Int8:
		return numberSetter[int8](n, cells.Numbers.Int)
	case reflect.Int16:
		return numberSetter[int16](n, cells.Numbers.Int)
	case reflect.Int32:
		return numberSetter[int32](n, cells.Numbers.Int)
	case reflect.Int64:
		return numberSetter[int64](n, cells.Numbers.Int)
	case reflect.Uint:
		return numberSetter[uint](n, cells.Numbers.Uint)
	case reflect.Uint8:
		return numberSetter[uint8](n, cells.Numbers.Uint)
	case reflect.Uint16:
		return numberSetter[uint16](n, cells.Numbers.Uint)
	case reflect.Uint32:
		return numberSetter[uint32](n, cells.Numbers.Uint)
	case reflect.Uint64:
		return numberSetter[uint64](n, cells.Numbers.Uint)
	case reflect.Float32:
		return numberSetter[float32](n, cells.Numbers.Float)
	case reflect.Float64:
		return numberSetter[float64](n, cells.Numbers.Float)
	}
	return setter{}
}

func pointerSetter(elem setter) setter {
	s := elem
	if s.nullable = true; elem.set != nil {
		s.set = func(pointer unsafe.Pointer, text string) error {
			value := elem.alloc()
			*(*unsafe.Pointer)(pointer) = value
			return elem.set(value, text)
		}
	}
	return s
}

func (vf *valueFormat) unmarshalingSetter(t reflect.Type) setter {
	var scratch []byte
	return setter{
		set: func(value unsafe.Pointer, text string) error {
			scratch = append(scratch[:0], vf.text(text)...)
			if err := reflect.NewAt(t, value).Interface().(encoding.TextUnmarshaler).UnmarshalText(scratch); err != nil {
				return fmt.Errorf("is not a %v: %w", t, err)
			}
			return nil
		},
		alloc:   func() unsafe.Pointer { return reflect.New(t).UnsafePointer() },
		textual: true,
	}
}

// valueSetter stores a format.Value.
func (vf *valueFormat) valueSetter(kind format.Kind, zoneless bool) setter {
	times := vf.times
	if zoneless {
		times.Location = time.UTC
	}
	return setter{
		set: func(value unsafe.Pointer, text string) (err error) {
			v := (*format.Value)(value)
			switch v.Kind = kind; kind {
			case format.Null:
				err = errors.New("is a value, in a column of nulls")
			case format.String, format.JSON:
				v.Text = vf.text(text)
			case format.Bool:
				v.Bool, err = cells.Bool(text)
			case format.Int:
				v.Int, err = vf.numbers.Int(text, 64)
			case format.Float:
				v.Float, err = vf.numbers.Float(text, 64)
			case format.Decimal:
				v.Text, err = vf.numbers.Decimal(text)
			case format.Date:
				v.Time, err = vf.date(text)
			case format.Time:
				v.Time, err = times.Time(text)
			case format.Bytes:
				var b []byte
				b, err = vf.bytes(text)
				v.Text = string(b)
			}
			return err
		},
		nullable: true,
		textual:  kind == format.String || kind == format.Bytes || kind == format.JSON,
		numeric:  kind == format.Int || kind == format.Float || kind == format.Decimal,
	}
}

func (vf *valueFormat) text(text string) string {
	if vf.unescape {
		return unescapeFormula(text)
	}
	return text
}

func (vf *valueFormat) bytes(text string) ([]byte, error) {
	b, err := base64.StdEncoding.DecodeString(vf.text(text))
	if err != nil {
		return nil, errors.New("is not base64")
	}
	return b, nil
}

func (vf *valueFormat) date(text string) (time.Time, error) {
	times := vf.times
	times.Location = time.UTC
	t, err := times.Time(text)
	if hour, minute, second := t.Clock(); hour+minute+second+t.Nanosecond() > 0 {
		err = errors.New("is not a date: it has a time of day")
	}
	return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC), err
}
