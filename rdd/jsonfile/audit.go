package jsonfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/vonk/vonk/rdd/internal/jsontext"
)

// maxDepth ends the walk of a record that points to itself.
const maxDepth = 10_000

var (
	timeType = reflect.TypeFor[time.Time]()
	errDeep  = errors.New("the record points to itself, or is nested too deeply")
)

// audit finds the field of a record that encoding/json would silently change, or that it refused without
// naming the field. The map caches the written fields of each struct type.
type audit map[reflect.Type][]reflect.StructField

func (a audit) check(v reflect.Value, depth int) (err error) {
	if depth++; depth > maxDepth {
		return errDeep
	}
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return jsontext.ErrNotUTF8
		}
	case reflect.Float32, reflect.Float64:
		if x := v.Float(); (math.IsNaN(x) || math.IsInf(x, 0)) && !marshals(v.Type(), marshaler) {
			return fmt.Errorf("JSON has no number %v", x)
		}
	case reflect.Pointer, reflect.Interface:
		return a.check(v.Elem(), depth)
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && err == nil && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			err = a.check(v.Index(i), depth)
		}
	case reflect.Map:
		for entries := v.MapRange(); err == nil && entries.Next(); {
			err = cmp.Or(a.check(entries.Key(), depth), a.check(entries.Value(), depth))
		}
	case reflect.Struct:
		return a.checkStruct(v, depth)
	}
	return err
}

func (a audit) checkStruct(v reflect.Value, depth int) error {
	if v.Type() == timeType && v.CanInterface() {
		if t, _ := reflect.TypeAssert[time.Time](v); !fitsRFC3339(t) {
			return fmt.Errorf("RFC 3339 cannot spell %v: it needs a year of four digits, and a zone of whole minutes such as UTC", t)
		}
	}
	all, known := a[v.Type()]
	if !known {
		if !marshals(v.Type(), marshaler) {
			all = fieldsOf(v.Type())
		}
		a[v.Type()] = all
	}
	for i := range all {
		if err := a.check(v.Field(all[i].Index[0]), depth); errors.Is(err, errDeep) {
			return err
		} else if err != nil {
			return fmt.Errorf("field %s: %w", all[i].Name, err)
		}
	}
	return nil
}
