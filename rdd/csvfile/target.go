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

// spelling is how one file writes its values.
type spelling struct {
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
	// alloc makes a value, for a pointer to it.
	alloc func() unsafe.Pointer
}

func targetsOf(columns []column, sp *spelling) ([]target, error) {
	targets := make([]target, len(columns))
	for i, c := range columns {
		t := target{column: c}
		if c.field == nil {
			t.setter = sp.valueSetter(c.kind, c.zoneless)
		} else if t.setter = sp.fieldSetter(c.field); t.set == nil {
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

// numberSetter narrows what parse returns, which has checked that it fits.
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

// fieldSetter returns the zero setter for a type that has none.
func (sp *spelling) fieldSetter(t reflect.Type) setter {
	switch {
	case t == timeType:
		return setterOf(func(text string) (time.Time, error) { return sp.times.Time(text) })
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return sp.unmarshalingSetter(t)
	case isBytes(t):
		s := setterOf(sp.bytes)
		s.textual, s.nullable = true, true
		return s
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		return pointerSetter(sp.fieldSetter(t.Elem()))
	}
	return sp.kindSetter(t.Kind())
}

func (sp *spelling) kindSetter(kind reflect.Kind) setter {
	switch n := &sp.numbers; kind {
	case reflect.String:
		s := setterOf(func(text string) (string, error) { return sp.text(text), nil })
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

func (sp *spelling) unmarshalingSetter(t reflect.Type) setter {
	var scratch []byte
	return setter{
		set: func(value unsafe.Pointer, text string) error {
			scratch = append(scratch[:0], sp.text(text)...)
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
func (sp *spelling) valueSetter(kind format.Kind, zoneless bool) setter {
	times := sp.times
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
				v.Text = sp.text(text)
			case format.Bool:
				v.Bool, err = cells.Bool(text)
			case format.Int:
				v.Int, err = sp.numbers.Int(text, 64)
			case format.Float:
				v.Float, err = sp.numbers.Float(text, 64)
			case format.Decimal:
				v.Text, err = sp.numbers.Decimal(text)
			case format.Date:
				v.Time, err = sp.date(text)
			case format.Time:
				v.Time, err = times.Time(text)
			case format.Bytes:
				var b []byte
				b, err = sp.bytes(text)
				v.Text = string(b)
			}
			return err
		},
		nullable: true,
		textual:  kind == format.String || kind == format.Bytes || kind == format.JSON,
		numeric:  kind == format.Int || kind == format.Float || kind == format.Decimal,
	}
}

func (sp *spelling) text(text string) string {
	if sp.unescape {
		return unescapeFormula(text)
	}
	return text
}

func (sp *spelling) bytes(text string) ([]byte, error) {
	b, err := base64.StdEncoding.DecodeString(sp.text(text))
	if err != nil {
		return nil, errors.New("is not base64")
	}
	return b, nil
}

func (sp *spelling) date(text string) (time.Time, error) {
	times := sp.times
	times.Location = time.UTC
	t, err := times.Time(text)
	if hour, minute, second := t.Clock(); hour+minute+second+t.Nanosecond() > 0 {
		err = errors.New("is not a date: it has a time of day")
	}
	return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC), err
}
