package jsonfile

import (
	"reflect"
	"time"
)

func fitsRFC3339(t time.Time) bool {
	_, offset := t.Zone()
	year := t.Year()
	return offset%60 == 0 && year >= 0 && year <= 9999
}

// timeSearch reports whether a value holds a time that RFC 3339 cannot express. An encoder silently drops the
// seconds of a zone's offset, so every record is searched. Past maxDepth the search reports true, and the
// audit then refuses the record.
type timeSearch func(v reflect.Value, depth int) bool

// timeSearches caches the search for each type. A search visits only the parts that may hold times.
type timeSearches map[reflect.Type]*timeSearch

// of returns nil for a type that cannot hold a time.
func (all timeSearches) of(t reflect.Type) timeSearch {
	if search, known := all[t]; known {
		if search == nil {
			return nil
		}
		// In a recursive type the search is not built yet, so it is looked up when called.
		return func(v reflect.Value, depth int) bool { return depth > maxDepth || (*search)(v, depth+1) }
	}
	if !containsType(t, func(t reflect.Type) bool { return t == timeType || t.Kind() == reflect.Interface }, marshaler) {
		all[t] = nil
		return nil
	}
	search := new(timeSearch)
	all[t] = search
	*search = all.build(t)
	return *search
}

func (all timeSearches) build(t reflect.Type) timeSearch {
	switch {
	case t == timeType:
		return func(v reflect.Value, _ int) bool {
			if !v.CanInterface() {
				return false
			}
			moment, _ := reflect.TypeAssert[time.Time](v)
			return !fitsRFC3339(moment)
		}
	case t.Kind() != reflect.Interface && marshals(t, marshaler):
		return func(reflect.Value, int) bool { return false }
	case t.Kind() == reflect.Struct:
		return all.inStruct(t)
	case t.Kind() == reflect.Interface:
		return all.inInterface()
	}
	element := all.of(t.Elem())
	return func(v reflect.Value, depth int) (found bool) {
		switch v.Kind() {
		case reflect.Pointer:
			return !v.IsNil() && element(v.Elem(), depth)
		case reflect.Map:
			for entries := v.MapRange(); !found && entries.Next(); {
				found = element(entries.Value(), depth)
			}
		default:
			for i := 0; !found && i < v.Len(); i++ {
				found = element(v.Index(i), depth)
			}
		}
		return found
	}
}

func (all timeSearches) inStruct(t reflect.Type) timeSearch {
	var indexes []int
	var searches []timeSearch
	for _, f := range fieldsOf(t) {
		if search := all.of(f.Type); search != nil {
			indexes, searches = append(indexes, f.Index[0]), append(searches, search)
		}
	}
	return func(v reflect.Value, depth int) bool {
		for i, search := range searches {
			if search(v.Field(indexes[i]), depth) {
				return true
			}
		}
		return false
	}
}

func (all timeSearches) inInterface() timeSearch {
	return func(v reflect.Value, depth int) bool {
		if v.IsNil() {
			return false
		}
		search, known := all[v.Elem().Type()]
		if !known {
			all.of(v.Elem().Type())
			search = all[v.Elem().Type()]
		}
		return search != nil && (depth > maxDepth || (*search)(v.Elem(), depth+1))
	}
}
