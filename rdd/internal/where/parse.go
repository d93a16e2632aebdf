// Package where gives rdd.Where the same meaning in every format.
package where

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/vonk/vonk/rdd/format"
)

const valueTypes = "a string, bool, number, time.Time or []byte"

// Parse checks the arguments of rdd.Where.
func Parse(column, op string, value any) (c format.Condition, err error) {
	c = format.Condition{Column: column, Op: op}
	if _, known := outcomesOf[op]; !known {
		return c, fmt.Errorf("the operator %q is not one of = != < <= > >= in", op)
	}
	switch v := reflect.ValueOf(value); {
	case column == "":
		err = errors.New("the column has no name")
	case op == "in":
		c.Values, err = listOf(v)
	case isList(v):
		err = fmt.Errorf("a %T is a list of values, which needs the operator in", value)
	default:
		c.Values = make([]format.Value, 1)
		c.Values[0], err = valueOf(v)
	}
	return c, err
}

func isList(v reflect.Value) bool {
	return (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && !isBytes(v.Type())
}

func isBytes(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem() == reflect.TypeFor[byte]()
}

// listOf sorts the values, and leaves out NaN, which equals nothing.
func listOf(list reflect.Value) ([]format.Value, error) {
	if !isList(list) {
		return nil, errors.New("the operator in needs a slice of values, other than a []byte")
	}
	values := make([]format.Value, list.Len())
	for i := range values {
		var err error
		if values[i], err = valueOf(list.Index(i)); err != nil {
			return nil, err
		}
		if familyOf(values[i].Kind) != familyOf(values[0].Kind) {
			return nil, fmt.Errorf("the list mixes %s with %s", describe(&values[0]), describe(&values[i]))
		}
	}
	values = slices.DeleteFunc(values, func(v format.Value) bool { return math.IsNaN(v.Float) })
	sortValues(values)
	return values, nil
}

func sortValues(values []format.Value) {
	slices.SortFunc(values, func(a, b format.Value) int { return compare(&a, &b).sign() })
}

func valueOf(v reflect.Value) (format.Value, error) {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch {
	case !v.IsValid():
		return format.Value{}, errors.New("the value is nil, and a null matches nothing: use Filter on a pointer field to find nulls")
	case v.Type() == reflect.TypeFor[time.Time]():
		t, _ := reflect.TypeAssert[time.Time](v)
		return format.Value{Kind: format.Time, Time: t.UTC()}, nil
	case isBytes(v.Type()) && reflect.PointerTo(v.Type()).Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		// Files and folders hold the text of a type such as uuid.UUID or net.IP, and not its bytes.
		addressable := reflect.New(v.Type())
		addressable.Elem().Set(v)
		text, err := addressable.Interface().(encoding.TextMarshaler).MarshalText()
		return format.Value{Kind: format.String, Text: string(text)}, err
	case isBytes(v.Type()):
		copied := make([]byte, v.Len())
		reflect.Copy(reflect.ValueOf(copied), v)
		return format.Value{Kind: format.Bytes, Text: string(copied)}, nil
	case v.Kind() == reflect.String:
		return format.Value{Kind: format.String, Text: v.String()}, nil
	case v.Kind() == reflect.Bool:
		return format.Value{Kind: format.Bool, Bool: v.Bool()}, nil
	case v.CanInt():
		return format.Value{Kind: format.Int, Int: v.Int()}, nil
	case v.CanUint():
		return Unsigned(v.Uint()), nil
	case v.Kind() == reflect.Float32:
		return format.Value{Kind: format.Float, Float: asPrinted(float32(v.Float()))}, nil
	case v.CanFloat():
		return format.Value{Kind: format.Float, Float: v.Float()}, nil
	}
	return format.Value{}, fmt.Errorf("the value is a %v, and must be %s", v.Type(), valueTypes)
}

// asPrinted returns the number that a float32 is written as, in a cell or a folder's name. So float32(0.1)
// equals the text 0.1. Against a column of float32, ForFloat32 undoes this.
func asPrinted(x float32) float64 {
	if printed, _ := strconv.ParseFloat(strconv.FormatFloat(float64(x), 'g', -1, 32), 64); float32(printed) == x {
		return printed
	}
	return float64(x)
}

// Unsigned returns an Int, or a Decimal for a number that no Int holds.
func Unsigned(n uint64) format.Value {
	if n > math.MaxInt64 {
		return format.Value{Kind: format.Decimal, Text: strconv.FormatUint(n, 10)}
	}
	return format.Value{Kind: format.Int, Int: int64(n)}
}

// describe names a value in an error.
func describe(v *format.Value) string {
	switch v.Kind {
	case format.Bool:
		return fmt.Sprintf("the bool %v", v.Bool)
	case format.Int:
		return fmt.Sprintf("the number %d", v.Int)
	case format.Float:
		return fmt.Sprintf("the number %v", v.Float)
	case format.Decimal:
		return fmt.Sprintf("the number %.60s", v.Text)
	case format.Date, format.Time:
		return "the time " + v.Time.Format(time.RFC3339Nano)
	}
	return fmt.Sprintf("the %v %.60q", v.Kind, v.Text)
}
