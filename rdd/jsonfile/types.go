package jsonfile

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

var marshaler, unmarshaler = reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.Unmarshaler]()

// typesIn returns t and every type within it, but does not look into a struct that has one of the methods.
func typesIn(found []reflect.Type, t reflect.Type, methods ...reflect.Type) []reflect.Type {
	if slices.Contains(found, t) {
		return found
	}
	found = append(found, t)
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return typesIn(found, t.Elem(), methods...)
	case reflect.Struct:
		if !slices.ContainsFunc(methods, func(method reflect.Type) bool { return marshals(t, method) }) {
			for _, f := range fieldsOf(t) {
				found = typesIn(found, f.Type, methods...)
			}
		}
	}
	return found
}

func containsType(t reflect.Type, wanted func(reflect.Type) bool, methods ...reflect.Type) bool {
	return slices.ContainsFunc(typesIn(nil, t, methods...), wanted)
}

func fieldsOf(t reflect.Type) (all []reflect.StructField) {
	for f := range t.Fields() {
		if (f.IsExported() || f.Anonymous) && f.Tag.Get("json") != "-" {
			all = append(all, f)
		}
	}
	return all
}

// marshals reports whether t implements method, which is json.Marshaler or json.Unmarshaler, or else the
// matching interface for text.
func marshals(t, method reflect.Type) bool {
	forText := reflect.TypeFor[encoding.TextMarshaler]()
	if method == unmarshaler {
		forText = reflect.TypeFor[encoding.TextUnmarshaler]()
	}
	return reflect.PointerTo(t).Implements(method) || reflect.PointerTo(t).Implements(forText)
}

// checkType refuses what encoding/json cannot take, or would drop in silence.
func checkType(record, method reflect.Type) error {
	for _, t := range typesIn(nil, record, marshaler, unmarshaler) {
		var err error
		switch t.Kind() {
		case reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
			if !marshals(t, method) {
				err = fmt.Errorf("JSON has nothing for %v", t)
			}
		case reflect.Struct:
			err = checkStruct(t, method)
		}
		if err != nil {
			return fmt.Errorf("the record type %v: %w", record, err)
		}
	}
	return nil
}

func checkStruct(t, method reflect.Type) error {
	all := fieldsOf(t)
	if marshals(t, method) {
		for _, f := range all {
			if f.Anonymous && f.Type == timeType && len(all) > 1 {
				return fmt.Errorf("%v embeds time.Time, whose methods hide the other fields: give it a name", t)
			}
		}
		return nil
	}
	if len(all) == 0 && t.NumField() > 0 {
		return fmt.Errorf("%v has no exported fields", t)
	}
	keys := keysOf(nil, t, nil)
	slices.SortFunc(keys, func(a, b field) int { return strings.Compare(a.name, b.name) })
	for i := 1; i < len(keys); i++ {
		if keys[i].name == keys[i-1].name {
			return fmt.Errorf("two fields of %v have the key %q: give one another in a `json` tag", t, keys[i].name)
		}
	}
	return nil
}
