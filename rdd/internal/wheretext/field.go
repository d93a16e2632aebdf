// Package wheretext has the code for rdd.Where that CSV and JSON Lines share. Their cells are text, which is
// parsed as the type of the record's field, or else as the type of the condition's value.
package wheretext

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/where"
)

// Field applies a condition to a column that is a field of the record.
type Field struct {
	// Type is the field's, without its pointers.
	Type      reflect.Type
	kind      format.Kind
	predicate where.Predicate
}

// ForField refuses a condition whose value does not suit the type. The Field is nil for a type
// such as netip.Addr or an interface, whose cells are to be read as the value's type instead.
func ForField(c format.Condition, t reflect.Type) (*Field, error) {
	for t.Kind() == reflect.Pointer && t.Elem() != t {
		t = t.Elem()
	}
	kind := kindOf(t)
	if kind == format.Bytes {
		c = asBytesOf(t, c)
	}
	switch {
	case t.Kind() == reflect.Interface, t == reflect.TypeFor[json.Number]():
		return nil, nil
	case unmarshals(t) && (kind == format.Null || kind == format.Bytes && ValueKind(c) != format.Bytes):
		return nil, nil
	case kind == format.Null:
		return nil, fmt.Errorf("the condition on column %q needs a single value there, and the field is a %v", c.Column, t)
	}
	predicate, err := where.For(c, kind)
	if t.Kind() == reflect.Float32 {
		predicate = predicate.ForFloat32()
	}
	return &Field{t, kind, predicate}, err
}

// asBytesOf converts a condition's text to the bytes that a field of type t holds for that text. Every
// spelling of a value then matches, such as a UUID in capitals.
func asBytesOf(t reflect.Type, c format.Condition) format.Condition {
	field := reflect.New(t)
	if parser, ok := field.Interface().(encoding.TextUnmarshaler); ok {
		return where.Convert(c, format.String, format.Bytes, func(text string) (string, bool) {
			field.Elem().SetZero()
			err := parser.UnmarshalText([]byte(text))
			return string(field.Elem().Bytes()), err == nil
		})
	} else if t.Kind() == reflect.Array && t.Len() == 16 {
		return where.UUIDsAsBytes(c)
	}
	return c
}

func unmarshals(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) || p.Implements(reflect.TypeFor[json.Unmarshaler]())
}

// kindOf returns Null for a type that no condition can compare.
func kindOf(t reflect.Type) format.Kind {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return format.Time
	case t.Kind() == reflect.String:
		return format.String
	case t.Kind() == reflect.Bool:
		return format.Bool
	case zero.CanInt(), zero.CanUint():
		return format.Int
	case zero.CanFloat():
		return format.Float
	case (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem().Kind() == reflect.Uint8:
		return format.Bytes
	}
	return format.Null
}

// Matches reports whether a value meets the condition. The value must be addressable, and of the Field's Type.
func (f *Field) Matches(v reflect.Value) bool {
	cell := format.Value{Kind: f.kind}
	switch {
	case f.kind == format.Time:
		cell.Time = *(*time.Time)(v.Addr().UnsafePointer())
	case f.kind == format.String:
		cell.Text = v.String()
	case f.kind == format.Bool:
		cell.Bool = v.Bool()
	case f.kind == format.Float:
		cell.Float = v.Float()
	case f.kind == format.Bytes:
		cell.Text = string(v.Bytes())
	case v.CanInt():
		cell.Int = v.Int()
	default:
		cell = where.Unsigned(v.Uint())
	}
	return f.predicate.Matches(&cell)
}
