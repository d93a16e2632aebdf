package csvfile

import (
	"encoding"
	"encoding/base64"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"
	"unsafe"

	"github.com/vonk/vonk/rdd/csvfile/internal/cells"
	"github.com/vonk/vonk/rdd/format"
)

// source is a column that is being written.
type source struct {
	column
	getter
}

// getter formats a value of one type as a cell.
type getter struct {
	// append is given an empty slice.
	append func(to []byte, value unsafe.Pointer) ([]byte, error)
	// isNull is nil for a type that cannot be null.
	isNull func(value unsafe.Pointer) bool
	// textual is whether the cell can be any text.
	textual bool
}

// style is how a file writes its values.
type style struct {
	// padPoints writes 1.234 as 1.2340. In a file with semicolons, a reader may take the point of 1.234 for a
	// thousands mark.
	padPoints bool
}

func sourcesOf(columns []column, separator byte) ([]source, error) {
	st := style{padPoints: separator == ';'}
	sources := make([]source, len(columns))
	for i, c := range columns {
		s := source{column: c}
		if c.field == nil {
			s.getter = st.valueGetter(c.kind, c.zoneless)
		} else if s.getter = st.fieldGetter(c.field); s.append == nil {
			return nil, c.unsupported("a MarshalText method")
		}
		sources[i] = s
	}
	return sources, nil
}

func getterOf[V any](spell func([]byte, V) []byte) getter {
	return getter{append: func(to []byte, value unsafe.Pointer) ([]byte, error) { return spell(to, *(*V)(value)), nil }}
}

func intGetter[V int | int8 | int16 | int32 | int64]() getter {
	return getterOf(func(to []byte, v V) []byte { return strconv.AppendInt(to, int64(v), 10) })
}

func uintGetter[V uint | uint8 | uint16 | uint32 | uint64]() getter {
	return getterOf(func(to []byte, v V) []byte { return strconv.AppendUint(to, uint64(v), 10) })
}

// fieldGetter returns the zero getter for an unsupported type.
func (st style) fieldGetter(t reflect.Type) getter {
	switch {
	case t == timeType:
		return getterOf(appendTime)
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return getter{textual: true, append: func(to []byte, value unsafe.Pointer) ([]byte, error) {
			text, err := reflect.NewAt(t, value).Interface().(encoding.TextMarshaler).MarshalText()
			return append(to, text...), err
		}}
	case isBytes(t):
		g := getterOf(base64.StdEncoding.AppendEncode)
		g.textual, g.isNull = true, func(value unsafe.Pointer) bool { return *(*[]byte)(value) == nil }
		return g
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		return pointerGetter(st.fieldGetter(t.Elem()))
	}
	return st.kindGetter(t.Kind())
}

func (st style) kindGetter(kind reflect.Kind) getter {
	switch kind {
	case reflect.String:
		g := getterOf(func(to []byte, s string) []byte { return append(to, s...) })
		g.textual = true
		return g
	case reflect.Bool:
		return getterOf(strconv.AppendBool)
	case reflect.Int:
		return intGetter[int]()
	case reflect.Int8:
		return intGetter[int8]()
	case reflect.Int16:
		return intGetter[int16]()
	case reflect.Int32:
		return intGetter[int32]()
	case reflect.Int64:
		return intGetter[int64]()
	case reflect.Uint:
		return uintGetter[uint]()
	case reflect.Uint8:
		return uintGetter[uint8]()
	case reflect.Uint16:
		return uintGetter[uint16]()
	case reflect.Uint32:
		return uintGetter[uint32]()
	case reflect.Uint64:
		return uintGetter[uint64]()
	case reflect.Float32:
		return getterOf(func(to []byte, f float32) []byte { return st.appendFloat(to, float64(f), 32) })
	case reflect.Float64:
		return getterOf(func(to []byte, f float64) []byte { return st.appendFloat(to, f, 64) })
	}
	return getter{}
}

func pointerGetter(elem getter) getter {
	if elem.append == nil {
		return elem
	}
	return getter{
		append: func(to []byte, pointer unsafe.Pointer) ([]byte, error) {
			return elem.append(to, *(*unsafe.Pointer)(pointer))
		},
		isNull:  func(pointer unsafe.Pointer) bool { return *(*unsafe.Pointer)(pointer) == nil },
		textual: elem.textual,
	}
}

// valueGetter formats a format.Value.
func (st style) valueGetter(kind format.Kind, zoneless bool) getter {
	return getter{
		append: func(to []byte, value unsafe.Pointer) ([]byte, error) {
			v := (*format.Value)(value)
			if v.Kind != kind {
				return nil, fmt.Errorf("a value of kind %v is in a column of kind %v", v.Kind, kind)
			}
			switch kind {
			case format.Bool:
				return strconv.AppendBool(to, v.Bool), nil
			case format.Int:
				return strconv.AppendInt(to, v.Int, 10), nil
			case format.Float:
				return st.appendFloat(to, v.Float, 64), nil
			case format.Date:
				return appendInLayout(to, v.Time, time.DateOnly), nil
			case format.Time:
				if zoneless {
					return appendInLayout(to, v.Time, zonelessLayout), nil
				}
				return appendTime(to, v.Time), nil
			case format.Bytes:
				return base64.StdEncoding.AppendEncode(to, []byte(v.Text)), nil
			case format.Decimal:
				if !isNumber(v.Text) {
					return nil, fmt.Errorf("%s is not a decimal", excerpt(v.Text))
				}
			}
			return append(to, v.Text...), nil
		},
		isNull: func(value unsafe.Pointer) bool { return (*format.Value)(value).Kind == format.Null },
		// A column of nulls may well be read back as one of strings.
		textual: kind == format.String || kind == format.Bytes || kind == format.JSON || kind == format.Null,
	}
}

// appendFloat writes the fewest digits that give the number back, and infinities as Spark does.
func (st style) appendFloat(to []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(to, "Inf"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(to, f, 'e', -1, bits)
	}
	if to = strconv.AppendFloat(to, f, 'f', -1, bits); st.padPoints && cells.MayBeThousands(string(to)) {
		to = append(to, '0')
	}
	return to
}

const zonelessLayout = "2006-01-02T15:04:05.999999999"

func appendTime(to []byte, t time.Time) []byte {
	_, offset := t.Zone()
	if offset%60 == 0 {
		return appendInLayout(to, t, time.RFC3339Nano)
	}
	// Before standard time, zones were not whole minutes from Greenwich.
	sign := '+'
	if offset < 0 {
		sign, offset = '-', -offset
	}
	return fmt.Appendf(appendInLayout(to, t, zonelessLayout), "%c%02d:%02d:%02d", sign, offset/3600, offset/60%60, offset%60)
}

// appendInLayout gives a year of over four digits the sign that ISO 8601 and Spark want.
func appendInLayout(to []byte, t time.Time, layout string) []byte {
	if t.Year() > 9999 {
		to = append(to, '+')
	}
	return t.AppendFormat(to, layout)
}
