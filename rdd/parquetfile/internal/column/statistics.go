package column

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"
	meta "github.com/parquet-go/parquet-go/format"
)

// boundBytes is the length to which the bounds of text and bytes are cut.
const boundBytes = 64

// Order says how a column's values compare, where their type leaves that open.
type Order uint8

// The orders. By default numbers are signed, and bytes are not.
const (
	DefaultOrder Order = iota
	// Unsigned is for an INT64. An unsigned INT32 is added as a number that is not negative.
	Unsigned
	// UTF8 orders bytes as usual, and keeps truncated bounds valid as text.
	UTF8
	// TwosComplement is for a decimal in a FIXED_LEN_BYTE_ARRAY.
	TwosComplement
)

// ParseBound decodes a minimum or maximum from the statistics. ok is false if the bound has the wrong size.
func (l Leaf) ParseBound(bound []byte) (v Values, ok bool) {
	switch {
	case l.Type == meta.ByteArray:
		return Values{Bytes: []string{string(bound)}}, true
	case len(bound) != max(l.width(), 1):
		return v, false
	}
	return v, (&plainReader{leaf: l, data: bound}).read(&v, 1) == nil
}

// encodeBounds takes a lower and an upper bound.
func (l Leaf) encodeBounds(bounds *Values) (low, high []byte) {
	if l.HasBytes() {
		return []byte(bounds.Bytes[0]), []byte(bounds.Bytes[1])
	}
	return l.appendPlain(nil, &Values{Numbers: bounds.Numbers[:1]}), l.appendPlain(nil, &Values{Numbers: bounds.Numbers[1:]})
}

// extremes returns the minimum and maximum of a list that is not empty. ok is false if any value is NaN:
// readers disagree about NaN's order, and some would wrongly skip the page.
func (l Leaf) extremes(v *Values, order Order) (bounds Values, ok bool) {
	switch {
	case order == TwosComplement:
		bounds.Bytes = []string{slices.MinFunc(v.Bytes, compareSigned), slices.MaxFunc(v.Bytes, compareSigned)}
	case l.HasBytes():
		bounds.Bytes = lowestAndHighest(v.Bytes)
	case order == Unsigned:
		bounds.Numbers = unsafecast.Slice[int64](lowestAndHighest(unsafecast.Slice[uint64](v.Numbers)))
	case l.Type == meta.Float || l.Type == meta.Double:
		floats := unsafecast.Slice[float64](v.Numbers)
		if slices.ContainsFunc(floats, math.IsNaN) {
			return bounds, false
		}
		floats = lowestAndHighest(floats)
		for i, sign := range []float64{-1, 1} { // a bound of zero covers both -0 and +0
			if floats[i] == 0 {
				floats[i] = math.Copysign(0, sign)
			}
		}
		bounds.Numbers = unsafecast.Slice[int64](floats)
	default:
		bounds.Numbers = lowestAndHighest(v.Numbers)
	}
	return bounds, true
}

func lowestAndHighest[T int64 | uint64 | float64 | string](values []T) []T {
	low, high := values[0], values[0]
	for _, value := range values {
		if value < low {
			low = value
		} else if value > high {
			high = value
		}
	}
	return []T{low, high}
}

// compareSigned takes big-endian numbers of one length.
func compareSigned(a, b string) int {
	if a[0] != b[0] {
		return int(int8(a[0])) - int(int8(b[0]))
	}
	return strings.Compare(a, b)
}

// shorten replaces the bounds of a BYTE_ARRAY by short copies that still enclose the same values.
// It fails in the rare case that no short value lies above the upper bound.
func shorten(bounds []string, order Order) bool {
	low, high := prefix(bounds[0], order), prefix(bounds[1], order)
	ok := true
	if len(high) < len(bounds[1]) {
		high, ok = Successor(high, order)
	}
	bounds[0], bounds[1] = strings.Clone(low), strings.Clone(high)
	return ok
}

func prefix(value string, order Order) string {
	if len(value) <= boundBytes {
		return value
	}
	end := boundBytes
	for order == UTF8 && !utf8.RuneStart(value[end]) {
		end--
	}
	return value[:end]
}

// Successor returns a value above all those that start with a prefix, if there is such a value.
func Successor(prefix string, order Order) (string, bool) {
	for ; prefix != "" && order == UTF8; prefix = strings.TrimRight(prefix, string(utf8.MaxRune)) {
		if last, size := utf8.DecodeLastRuneInString(prefix); last < utf8.MaxRune {
			next := last + 1
			for !utf8.ValidRune(next) {
				next++
			}
			return prefix[:len(prefix)-size] + string(next), true
		}
	}
	for end := len(prefix); end > 0; end-- {
		if last := prefix[end-1]; last < 0xff {
			return prefix[:end-1] + string([]byte{last + 1}), true
		}
	}
	return "", false
}
