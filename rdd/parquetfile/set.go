package parquetfile

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/vonk/vonk/rdd/format"
)

// setter puts a cell in a field, unless that would change its value.
type setter func(v reflect.Value, cell *format.Value) error

// setterFor returns nil if the leaf's values are not for a field of that type.
func setterFor(n *node, s *shape) setter {
	from, to := n.Kind, s.column.Kind
	isText := from == format.String || from == format.Bytes || from == format.JSON || from == format.Decimal
	switch {
	case s.marshals:
		if isText && reflect.PointerTo(s.Type).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
			return func(v reflect.Value, cell *format.Value) error {
				return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(cell.Text))
			}
		}
	case s.Kind() == reflect.String && isText:
		return func(v reflect.Value, cell *format.Value) error { v.SetString(cell.Text); return nil }
	case to == format.Bytes && n.binary:
		return setBytes
	case to == format.Bool && from == format.Bool:
		return func(v reflect.Value, cell *format.Value) error { v.SetBool(cell.Bool); return nil }
	case (to == format.Time || to == format.Date) && (from == format.Time || from == format.Date):
		return func(v reflect.Value, cell *format.Value) error {
			*v.Addr().Interface().(*time.Time) = cell.Time
			return nil
		}
	case to == format.Int && from == format.Int:
		return setInt
	case to == format.Int && from == format.Decimal:
		return setWhole
	case to == format.Float && from == format.Float:
		return func(v reflect.Value, cell *format.Value) error { return setFloat(v, cell.Float) }
	case to == format.Float && from == format.Int:
		return func(v reflect.Value, cell *format.Value) error {
			x, err := exactFloat(cell.Int)
			if err != nil {
				return err
			}
			return setFloat(v, x)
		}
	case to == format.Float && from == format.Decimal:
		return setNearest
	}
	return nil
}

func misfit(value any, v reflect.Value) error {
	return fmt.Errorf("%v does not fit %v", value, v.Type())
}

func setBytes(v reflect.Value, cell *format.Value) error {
	switch {
	case v.Kind() == reflect.Slice:
		v.SetBytes([]byte(cell.Text))
	case v.Len() == len(cell.Text):
		copy(v.Bytes(), cell.Text)
	default:
		return fmt.Errorf("%d bytes do not fit %v", len(cell.Text), v.Type())
	}
	return nil
}

func setInt(v reflect.Value, cell *format.Value) error {
	switch i := cell.Int; {
	case v.CanInt() && !v.OverflowInt(i):
		v.SetInt(i)
	case v.CanUint() && i >= 0 && !v.OverflowUint(uint64(i)):
		v.SetUint(uint64(i))
	default:
		return misfit(i, v)
	}
	return nil
}

func setWhole(v reflect.Value, cell *format.Value) error {
	whole, fraction, _ := strings.Cut(cell.Text, ".")
	switch {
	case strings.Trim(fraction, "0") != "":
	case v.CanInt():
		if i, err := strconv.ParseInt(whole, 10, v.Type().Bits()); err == nil {
			v.SetInt(i)
			return nil
		}
	default:
		if u, err := strconv.ParseUint(whole, 10, v.Type().Bits()); err == nil {
			v.SetUint(u)
			return nil
		}
	}
	return misfit(cell.Text, v)
}

func setFloat(v reflect.Value, x float64) error {
	if v.SetFloat(x); v.Float() != x && !math.IsNaN(x) {
		return misfit(x, v)
	}
	return nil
}

// setNearest takes a decimal if the float prints as the same number, as one does for 0.10.
func setNearest(v reflect.Value, cell *format.Value) error {
	text := cell.Text
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	x, err := strconv.ParseFloat(text, v.Type().Bits())
	if err != nil || strconv.FormatFloat(x, 'f', -1, v.Type().Bits()) != text {
		return misfit(cell.Text, v)
	}
	v.SetFloat(x)
	return nil
}

func exactFloat(i int64) (float64, error) {
	x := float64(i)
	if x >= 1<<63 || int64(x) != i {
		return 0, fmt.Errorf("%d does not fit a float", i)
	}
	return x, nil
}
