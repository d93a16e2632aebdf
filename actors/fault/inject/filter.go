package inject

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// filter tests one entry of a rule's Where against an occurrence of the rule's topic.
type filter func(Occurrence) bool

// field is a number, text or boolean somewhere inside a topic's type.
type field struct {
	// path joins the field names from the top of the type with dots. It leaves out the names
	// of embedded structs.
	path  string
	index []int
	of    reflect.Type
	// pointers counts the pointers that are followed to reach the field.
	pointers int
}

// maxDepth limits how deep fieldsOf looks, which also ends the search in a recursive type.
const maxDepth = 5

// fieldsOf returns the fields of t by the names that a filter may use. Every field is listed
// under its path. It is also listed under its bare name, if it is nearer the top than all
// other fields of that name. A field behind two pointers gets no bare name, because it
// describes something else, such as the executor that a failed fetch blames.
func fieldsOf(t reflect.Type) map[string]field {
	fields, byBareName := map[string]field{}, map[string][]field{}
	var walk func(parent field)
	walk = func(parent field) {
		for f := range parent.of.Fields() {
			at := field{path: parent.path, index: slices.Concat(parent.index, f.Index), of: f.Type, pointers: parent.pointers}
			if at.of.Kind() == reflect.Pointer {
				at.of, at.pointers = at.of.Elem(), at.pointers+1
			}
			name, nested := strings.ToLower(f.Name), at.of.Kind() == reflect.Struct
			if !f.Anonymous || !nested {
				at.path = strings.TrimPrefix(at.path+"."+name, ".")
			}
			switch zero := reflect.Zero(at.of); {
			case nested && (f.IsExported() || f.Anonymous) && len(at.index) < maxDepth:
				walk(at)
			case f.IsExported() && (zero.CanInt() || zero.CanUint() || zero.CanFloat() || zero.Kind() == reflect.String || zero.Kind() == reflect.Bool):
				if old, taken := fields[at.path]; !taken || len(at.index) < len(old.index) {
					fields[at.path] = at
				}
				if at.pointers < 2 {
					byBareName[name] = append(byBareName[name], at)
				}
			}
		}
	}
	if t.Kind() == reflect.Struct {
		walk(field{of: t})
	}
	for name, all := range byBareName {
		slices.SortStableFunc(all, func(a, b field) int { return a.depth() - b.depth() })
		if _, taken := fields[name]; !taken && (len(all) == 1 || all[0].depth() < all[1].depth()) {
			fields[name] = all[0]
		}
	}
	return fields
}

func (f field) depth() int { return strings.Count(f.path, ".") }

func (t *Topic) filter(name, value string) (filter, error) {
	key := strings.ToLower(name)
	f, known := t.fields()[key]
	switch node := nodeOf(value); {
	case known:
	case t.isNodeFilter(key) && key == "sender":
		return func(o Occurrence) bool { return o.Sender == node }, nil
	case t.isNodeFilter(key):
		return func(o Occurrence) bool { return o.Receiver == node }, nil
	default:
		return nil, fmt.Errorf("%s has no field %q; %s", t.Name, name, t.choices())
	}
	equal, wanted := comparer(f.of, value)
	if wanted != "" {
		return nil, fmt.Errorf("%s of %s is %s, not %q", name, t.Name, wanted, value)
	}
	return func(o Occurrence) bool {
		v, err := reflect.ValueOf(o.Value).FieldByIndexErr(f.index)
		v = reflect.Indirect(v)
		return err == nil && v.IsValid() && equal(v)
	}, nil
}

// isNodeFilter reports whether a filter's key means the node that sends or receives the
// message, and not a field.
func (t *Topic) isNodeFilter(key string) bool {
	_, isField := t.fields()[key]
	return t.Message && !isField && (key == "sender" || key == "receiver")
}

// choices lists the topic's fields for an error message, each by its shortest name.
func (t *Topic) choices() string {
	shortest := map[string]string{}
	for name, f := range t.fields() {
		if old, seen := shortest[f.path]; !seen || len(name) < len(old) {
			shortest[f.path] = name
		}
	}
	names := slices.Sorted(maps.Values(shortest))
	if t.Message {
		names = append(names, "sender", "receiver")
	}
	if len(names) == 0 {
		return "it has none"
	}
	return "choose from " + strings.Join(names, ", ")
}

// comparer returns a function that compares a value of type t with text. If text cannot be
// parsed as that type, wanted describes what was expected.
func comparer(t reflect.Type, text string) (equal func(reflect.Value) bool, wanted string) {
	var err error
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Duration]():
		var d time.Duration
		d, err = time.ParseDuration(text)
		equal, wanted = func(v reflect.Value) bool { return v.Int() == int64(d) }, "a duration"
	case zero.CanInt():
		var n int64
		n, err = strconv.ParseInt(text, 10, 64)
		equal, wanted = func(v reflect.Value) bool { return v.Int() == n }, "a whole number"
	case zero.CanUint():
		var n uint64
		n, err = strconv.ParseUint(text, 10, 64)
		equal, wanted = func(v reflect.Value) bool { return v.Uint() == n }, "a whole number from 0"
	case zero.CanFloat():
		var x float64
		x, err = strconv.ParseFloat(text, t.Bits())
		equal, wanted = func(v reflect.Value) bool { return v.Float() == x }, "a number"
	case t.Kind() == reflect.Bool:
		var b bool
		b, err = strconv.ParseBool(text)
		equal, wanted = func(v reflect.Value) bool { return v.Bool() == b }, "true or false"
	default:
		equal = func(v reflect.Value) bool { return strings.EqualFold(v.String(), text) }
	}
	if err != nil {
		return nil, wanted
	}
	return equal, ""
}
