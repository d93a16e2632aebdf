package jsonfile

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// typesIn returns t and every type that encoding/json may meet within it.
func typesIn(found []reflect.Type, t reflect.Type) []reflect.Type {
	if slices.Contains(found, t) {
		return found
	}
	found = append(found, t)
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return typesIn(found, t.Elem())
	case reflect.Struct:
		if !marshals(t, reflect.TypeFor[json.Marshaler]()) && !marshals(t, reflect.TypeFor[json.Unmarshaler]()) {
			for _, f := range fieldsOf(t) {
				found = typesIn(found, f.Type)
			}
		}
	}
	return found
}

func holds(t reflect.Type, wanted func(reflect.Type) bool) bool {
	return slices.ContainsFunc(typesIn(nil, t), wanted)
}

func fieldsOf(t reflect.Type) (all []reflect.StructField) {
	for f := range t.Fields() {
		if (f.IsExported() || f.Anonymous) && f.Tag.Get("json") != "-" {
			all = append(all, f)
		}
	}
	return all
}

// marshals reports whether t has the method, of json.Marshaler or json.Unmarshaler, or its twin for text.
func marshals(t, method reflect.Type) bool {
	twin := reflect.TypeFor[encoding.TextMarshaler]()
	if method == reflect.TypeFor[json.Unmarshaler]() {
		twin = reflect.TypeFor[encoding.TextUnmarshaler]()
	}
	return reflect.PointerTo(t).Implements(method) || reflect.PointerTo(t).Implements(twin)
}

// checkType refuses what encoding/json cannot take, or would drop in silence.
func checkType(record, method reflect.Type) error {
	for _, t := range typesIn(nil, record) {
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
	slices.Sort(keys)
	for i := 1; i < len(keys); i++ {
		if keys[i] == keys[i-1] {
			return fmt.Errorf("two fields of %v have the key %q: give one another in a `json` tag", t, keys[i])
		}
	}
	return nil
}

// keysOf includes the keys of embedded structs.
func keysOf(keys []string, t reflect.Type, within []reflect.Type) []string {
	for _, f := range fieldsOf(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case name != "":
			keys = append(keys, name)
		case !f.Anonymous || inner.Kind() != reflect.Struct:
			keys = append(keys, f.Name)
		case !slices.Contains(within, t):
			keys = keysOf(keys, inner, append(within, t))
		}
	}
	return keys
}
