package parquetfile

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
)

// shape is a Go type as Parquet sees it, the counterpart of a file's node.
type shape struct {
	// Type is what the field is, or points to.
	reflect.Type
	pointer bool
	class   class

	// column has the kind in which a leaf is written.
	column format.Column
	// marshals says that a leaf turns itself into text, or back.
	marshals  bool
	key, elem *shape
	members   []member
}

type member struct {
	fields.Field
	*shape
}

// nilable reports whether the type can hold a null.
func (s *shape) nilable() bool {
	return s.pointer || !s.marshals && (s.Kind() == reflect.Slice || s.Kind() == reflect.Map)
}

// findMembers fills in a struct's members. within has the enclosing types, to refuse a recursive type, which
// Parquet cannot describe.
func (s *shape) findMembers(within []reflect.Type) error {
	all, err := fields.Of(s.Type, "parquet")
	if err != nil {
		return err
	}
	for sf := range s.Fields() {
		if sf.Anonymous && !sf.IsExported() && sf.Type.Kind() == reflect.Pointer {
			return fmt.Errorf("%v embeds %v, whose fields would be lost: embed it without the pointer", s.Type, sf.Type)
		}
	}
	for _, f := range all {
		inner, err := shapeOf(f.Type, within)
		if err == nil {
			err = inner.apply(f)
		}
		if err != nil {
			return fmt.Errorf("field %s of %v: %w", f.GoName, s.Type, err)
		}
		s.members = append(s.members, member{f, inner})
	}
	return nil
}

func shapeOf(t reflect.Type, within []reflect.Type) (s *shape, err error) {
	s = &shape{Type: t, pointer: t.Kind() == reflect.Pointer}
	if s.pointer {
		s.Type = t.Elem()
	}
	if slices.Contains(within, s.Type) {
		return nil, fmt.Errorf("%v contains itself, which Parquet cannot", s.Type)
	}
	within = append(within, s.Type)
	methods, zero := reflect.PointerTo(s.Type), reflect.Zero(s.Type)
	switch kind := s.Kind(); {
	case s.Type == reflect.TypeFor[time.Time]():
		s.column.Kind = format.Time
	case methods.Implements(reflect.TypeFor[encoding.TextMarshaler]()), methods.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		s.column.Kind, s.marshals = format.String, true
	case kind == reflect.String:
		s.column.Kind = format.String
	case kind == reflect.Bool:
		s.column.Kind = format.Bool
	case zero.CanInt(), zero.CanUint():
		s.column.Kind = format.Int
	case zero.CanFloat():
		s.column.Kind = format.Float
	case kind == reflect.Struct:
		s.class, err = structClass, s.findMembers(within)
	case kind != reflect.Slice && kind != reflect.Array && kind != reflect.Map, s.pointer && kind != reflect.Array:
		err = fmt.Errorf("the format has nothing for %v: use another type, or the tag `parquet:\"-\"`", t)
	case kind == reflect.Map:
		if s.key, err = shapeOf(s.Key(), within); err != nil || s.key.class != leafClass || s.key.pointer {
			return nil, fmt.Errorf("the keys of %v must be strings, numbers or the like", t)
		}
		s.class = mapClass
		s.elem, err = shapeOf(s.Elem(), within)
	case s.Elem() == reflect.TypeFor[byte]():
		s.column.Kind = format.Bytes
	default:
		s.class = listClass
		s.elem, err = shapeOf(s.Elem(), within)
	}
	return s, err
}

// apply applies the options of a field's tag. For a list or map, they apply to its innermost element.
func (s *shape) apply(f fields.Field) error {
	for s.elem != nil {
		s = s.elem
	}
	c := &s.column
	c.Name = f.Name
	for option := range strings.SplitSeq(f.Options, ",") {
		_, notDecimal := fmt.Sscanf(option, "decimal(%d:%d)", &c.Scale, &c.Precision)
		switch {
		case option == "" || option == "optional":
		case option == "date" && c.Kind == format.Time:
			c.Kind = format.Date
		case option == "zoneless" && c.Kind == format.Time:
			c.Zoneless = true
		case notDecimal == nil && c.Kind == format.String:
			c.Kind = format.Decimal
			if err := checkDecimal(*c); err != nil {
				return err
			}
		default:
			return errors.New("the tag has " + option + ", and the options are optional, date or zoneless for a time.Time, and decimal(SCALE:PRECISION) for a string")
		}
	}
	return nil
}
