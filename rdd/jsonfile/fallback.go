package jsonfile

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// The fast library, goccy/go-json, follows a later Go than this package promises, and has a few bugs. This
// file lists the values on which it differs from encoding/json, as found by the differential test. A record
// with such a value falls back to encoding/json.

// fallbackCheck reports whether the fast library may read a value differently from encoding/json.
type fallbackCheck func(value string) bool

func always(string) bool { return true }

// fallbackCheckOf returns nil for a type that the fast library reads correctly. It ignores the types within t.
func fallbackCheckOf(t reflect.Type) fallbackCheck {
	switch {
	case marshals(t, unmarshaler):
		return nil
	case t.Kind() == reflect.Float32:
		return roundsTwice
	case hasUnusualKeys(t), hasUnusualTags(t):
		return always
	}
	return nil
}

// roundsTwice reports whether the fast library may get a float32 wrong by first rounding it to 64 bits. That
// happens only to a number halfway between two float32s, or at the edge of their range.
func roundsTwice(number string) bool {
	const droppedBits = 52 - 23
	x, _ := strconv.ParseFloat(number, 64)
	size := math.Abs(x)
	return math.Float64bits(x)&(1<<droppedBits-1) == 1<<(droppedBits-1) || size > math.MaxFloat32 || size > 0 && size < 0x1p-126
}

// fallbackCheckOfQuoted is for a field with the tag option "string". The fast library is trusted only with the
// common case: plain digits for an integer.
func fallbackCheckOfQuoted(t reflect.Type) fallbackCheck {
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

// mayBeMiswritten reports whether a record that holds the type must be written by encoding/json. The fast
// library can pass a bad pointer to a type's own marshal method, and an interface may hold such a type.
func mayBeMiswritten(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Interface:
		return true
	case reflect.Map:
		return hasUnusualKeys(t) || marshals(t.Key(), marshaler) || marshals(t, marshaler)
	}
	return t != timeType && marshals(t, marshaler) || hasUnusualTags(t)
}

// hasUnusualKeys reports whether t is a map whose keys are neither strings nor integers.
func hasUnusualKeys(t reflect.Type) bool {
	if t.Kind() != reflect.Map {
		return false
	}
	zero := reflect.Zero(t.Key())
	return zero.Kind() != reflect.String && !zero.CanInt() && !zero.CanUint()
}

// hasUnusualTags reports whether t is a struct with a tag that a later Go gives another meaning.
func hasUnusualTags(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && slices.ContainsFunc(keysOf(nil, t, nil), func(f field) bool { return f.unusualTag })
}
