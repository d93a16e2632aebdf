package jsonfile

import (
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// field is a key of a struct, or of a struct embedded in it.
type field struct {
	name string
	typ  reflect.Type
	// offset is from the start of the outermost struct, unless an embedded pointer lies between.
	offset        uintptr
	behindPointer bool
	// required and quoted are the tag's options "required" and "string".
	required, quoted bool
	// unusualTag is set for a tag with a name or option that encoding/json ignores.
	unusualTag bool
	// shape and fallback are set by shapeOf.
	shape    *shape
	fallback fallbackCheck
}

func (f *field) canBeNil() bool {
	return slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Interface, reflect.Map, reflect.Slice}, f.typ.Kind())
}

// keysOf appends the fields of t, named as encoding/json names them. checkStruct refuses duplicate names.
func keysOf(keys []field, t reflect.Type, within []reflect.Type) []field {
	for _, f := range fieldsOf(t) {
		options := strings.Split(f.Tag.Get("json"), ",")
		key := field{name: options[0], typ: f.Type, offset: f.Offset, required: slices.Contains(options[1:], "required"), quoted: slices.Contains(options[1:], "string")}
		key.unusualTag = key.name != "" && !isValidName(key.name) || slices.ContainsFunc(options[1:], isUnusualOption)
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case !f.IsExported() && inner.Kind() != reflect.Struct:
		case isValidName(key.name):
			keys = append(keys, key)
		case !f.Anonymous || inner.Kind() != reflect.Struct:
			key.name = f.Name
			keys = append(keys, key)
		case inner != t && !slices.Contains(within, inner):
			first := len(keys)
			keys = keysOf(keys, inner, append(within, t))
			for i := first; i < len(keys); i++ {
				keys[i].offset += f.Offset
				keys[i].behindPointer = keys[i].behindPointer || inner != f.Type
			}
		}
	}
	return keys
}

func isUnusualOption(option string) bool {
	return !slices.Contains([]string{"", "omitempty", "omitzero", "string", "required"}, option)
}

// isValidName reports whether encoding/json takes a tag's name in place of the field's.
func isValidName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		if r <= unicode.MaxASCII {
			return !unicode.IsPrint(r) || strings.ContainsRune("\"'`\\", r)
		}
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// shape tells the inspector where a type has structs, and values that need a fallbackCheck. It is nil for a
// type that has neither, or that has its own unmarshal method. A shape caches the keys that it has seen, so
// each split needs its own.
type shape struct {
	// fields and keys are set for a struct.
	fields      []field
	keys        *keyTable[match]
	hasRequired bool
	// element is set for a slice, array or map, and bracket is what opens the value.
	element *shape
	bracket byte
	// fallback is set if the fast library may misread the value.
	fallback fallbackCheck
}

// match has the index of the field that a key names, or -1.
type match struct {
	field int
	exact bool
}

// matchName finds a name among n candidates. It prefers an exact match to the first match in another case.
func matchName(name string, n int, nameOf func(int) string) match {
	m := match{field: -1}
	for i := range n {
		if other := nameOf(i); other == name {
			return match{i, true}
		} else if m.field < 0 && strings.EqualFold(other, name) {
			m.field = i
		}
	}
	return m
}

func (s *shape) match(name string) match {
	return matchName(name, len(s.fields), func(i int) string { return s.fields[i].name })
}

func needsShape(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !marshals(t, unmarshaler) || fallbackCheckOf(t) != nil
}

// shapeOf caches its results in made, so that a recursive type ends.
func shapeOf(t reflect.Type, made map[reflect.Type]*shape) *shape {
	if s, known := made[t]; known || marshals(t, unmarshaler) || !containsType(t, needsShape, unmarshaler) {
		return s
	}
	if t.Kind() == reflect.Pointer {
		return shapeOf(t.Elem(), made)
	}
	s := &shape{fallback: fallbackCheckOf(t)}
	made[t] = s
	switch t.Kind() {
	case reflect.Struct:
		s.fields, s.keys, s.bracket = keysOf(nil, t, nil), newKeyTable(s.match), '{'
		for i := range s.fields {
			f := &s.fields[i]
			f.shape, s.hasRequired = shapeOf(f.typ, made), s.hasRequired || f.required
			if f.quoted {
				f.fallback = fallbackCheckOfQuoted(f.typ)
			}
		}
	case reflect.Map:
		s.element, s.bracket = shapeOf(t.Elem(), made), '{'
	case reflect.Slice, reflect.Array:
		s.element, s.bracket = shapeOf(t.Elem(), made), '['
	}
	return s
}
