package jsonfile

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// The library goccy/go-json follows a later Go than this package promises, and has a few faults.
// This file lists where it differs from encoding/json, as the differential test has found. A record
// that has such a value is left to encoding/json.

// doubt reports whether the library may read a value otherwise than encoding/json does.
type doubt func(value string) bool

func always(string) bool { return true }

// doubtOf is nil for a type that the library reads right. It does not look within the type.
func doubtOf(t reflect.Type) doubt {
	switch {
	case marshals(t, unmarshaler):
		return nil
	case t.Kind() == reflect.Float32:
		return roundsTwice
	case hasOddKeys(t), hasOddTags(t):
		return always
	}
	return nil
}

// roundsTwice reports whether rounding to 64 bits, as the library does first, may change the float32.
// That takes a number halfway between two of them, or at the edge of their range.
func roundsTwice(number string) bool {
	const droppedBits = 52 - 23
	x, _ := strconv.ParseFloat(number, 64)
	size := math.Abs(x)
	return math.Float64bits(x)&(1<<droppedBits-1) == 1<<(droppedBits-1) || size > math.MaxFloat32 || size > 0 && size < 0x1p-126
}

// doubtOfQuoted is for a field with the option "string". The library is trusted only with its
// common use, which is plain digits for an integer.
func doubtOfQuoted(t reflect.Type) doubt {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if zero := reflect.Zero(t); !zero.CanInt() && !zero.CanUint() || marshals(t, unmarshaler) {
		return always
	}
	return func(value string) bool {
		return len(value) < 3 || value[0] != '"' || strings.Trim(value[1:len(value)-1], "0123456789") != ""
	}
}

// mayBeMiswritten reports whether the library is not to write a record that holds the type. The
// library can pass a bad pointer to a type's own method, and an interface may hold any type.
func mayBeMiswritten(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Interface:
		return true
	case reflect.Map:
		return hasOddKeys(t) || marshals(t.Key(), marshaler) || marshals(t, marshaler)
	}
	return t != timeType && marshals(t, marshaler) || hasOddTags(t)
}

// hasOddKeys reports whether t is a map whose keys are neither strings nor integers.
func hasOddKeys(t reflect.Type) bool {
	if t.Kind() != reflect.Map {
		return false
	}
	zero := reflect.Zero(t.Key())
	return zero.Kind() != reflect.String && !zero.CanInt() && !zero.CanUint()
}

// hasOddTags reports whether t is a struct with a tag that a later Go gives another meaning.
func hasOddTags(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && slices.ContainsFunc(keysOf(nil, t, nil), func(f field) bool { return f.oddTag })
}
