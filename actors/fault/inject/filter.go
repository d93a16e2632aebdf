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

// filter is one entry of a rule's Where, for occurrences of the rule's topic.
type filter func(Occurrence) bool

// field is a number, text or boolean somewhere inside a topic's type.
type field struct {
	// path is the names from the top, with dots between, and without those of
	// embedded structs.
	path  string
	index []int
	of    reflect.Type
	// pointers counts those on the way.
	pointers int
}

// maxDepth also ends the search in a type that refers to itself.
const maxDepth = 5

// fieldsOf gives each field its path, and its bare name if no other with that
// name is as near the top. What lies behind two pointers is about something
// else, such as the executor that a failed fetch blames, and gets no bare name.
func fieldsOf(t reflect.Type) map[string]field {
	fields, namesakes := map[string]field{}, map[string][]field{}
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
					namesakes[name] = append(namesakes[name], at)
				}
			}
		}
	}
	if t.Kind() == reflect.Struct {
		walk(field{of: t})
	}
	for name, all := range namesakes {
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
	case t.isEnd(key) && key == "sender":
		return func(o Occurrence) bool { return o.Sender == node }, nil
	case t.isEnd(key):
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

// isEnd reports whether a filter is on the node at one end of a message.
func (t *Topic) isEnd(key string) bool {
	_, isField := t.fields()[key]
	return t.Message && !isField && (key == "sender" || key == "receiver")
}

// choices names each field in the shortest way.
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

// comparer says what was wanted if text is not a value of the type.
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
