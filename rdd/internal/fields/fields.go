// Package fields finds the columns of a struct, so that every file format sees the same ones.
package fields

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Field is a field of a struct, or of a struct embedded in it.
type Field struct {
	// Name is the column's name: the tag up to its first comma, or else GoName.
	Name   string
	GoName string
	// Options is the rest of the tag.
	Options string
	Type    reflect.Type
	// Index and Offset are relative to the outermost struct. Embedded pointers are never followed.
	Index  []int
	Offset uintptr
}

// Has reports whether the tag has the option.
func (f Field) Has(option string) bool {
	return slices.Contains(strings.Split(f.Options, ","), option)
}

// Key normalizes a column's name, so that names that differ only in case and outer spaces are equal.
func Key(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Of returns the exported fields of t in order, except those tagged "-". An embedded struct contributes its
// own fields, unless a tag names it or it marshals itself.
func Of(t reflect.Type, tag string) ([]Field, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the record type %v is not a struct", t)
	}
	all := appendFields(nil, Field{Type: t}, tag)
	if len(all) == 0 {
		return nil, fmt.Errorf("the record type %v has no exported fields", t)
	}
	seen := map[string]string{}
	for _, f := range all {
		if other, ok := seen[Key(f.Name)]; ok {
			return nil, fmt.Errorf("the fields %s and %s of %v are both the column %q: give one a `%s:\"name\"` tag", other, f.GoName, t, f.Name, tag)
		}
		seen[Key(f.Name)] = f.GoName
	}
	return all, nil
}

func appendFields(all []Field, outer Field, tag string) []Field {
	for sf := range outer.Type.Fields() {
		f := Field{GoName: sf.Name, Type: sf.Type, Index: slices.Concat(outer.Index, sf.Index), Offset: outer.Offset + sf.Offset}
		f.Name, f.Options, _ = strings.Cut(sf.Tag.Get(tag), ",")
		switch {
		case sf.Tag.Get(tag) == "-":
		case sf.Anonymous && f.Name == "" && isPlainStruct(sf.Type):
			all = appendFields(all, f, tag)
		case sf.IsExported():
			if f.Name == "" {
				f.Name = sf.Name
			}
			all = append(all, f)
		}
	}
	return all
}

func isPlainStruct(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return t.Kind() == reflect.Struct &&
		!p.Implements(reflect.TypeFor[encoding.TextMarshaler]()) && !p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
