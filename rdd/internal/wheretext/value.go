package wheretext

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vonk/vonk/rdd/format"
)

// ValueKind returns the kind as which to read a cell that has no type of its own. For numbers
// that is Float if all of the condition's values are floats, and otherwise Int. It is Null for
// an empty list.
func ValueKind(c format.Condition) format.Kind {
	switch {
	case len(c.Values) == 0:
		return format.Null
	case slices.ContainsFunc(c.Values, func(v format.Value) bool { return v.Kind == format.Int || v.Kind == format.Decimal }):
		return format.Int
	}
	return c.Values[0].Kind
}

// Number parses a number in JSON's syntax, for comparison with values of the given ValueKind. Nothing is
// rounded, with one exception: if the values are floats, a fraction becomes the nearest float, as a literal
// does in Go.
func Number(text string, kind format.Kind) format.Value {
	// With at most this many characters, rounding to a float cannot change how a number compares with any
	// integer.
	const shortFraction = 15
	hasPoint, hasExponent := false, false
	for i := range len(text) {
		hasPoint, hasExponent = hasPoint || text[i] == '.', hasExponent || text[i]|0x20 == 'e'
	}
	switch {
	case !hasPoint && !hasExponent:
		if i, err := strconv.ParseInt(text, 10, 64); err == nil {
			return format.Value{Kind: format.Int, Int: i}
		}
	case kind == format.Float, !hasExponent && len(text) <= shortFraction:
		if x, err := strconv.ParseFloat(text, 64); err == nil {
			return format.Value{Kind: format.Float, Float: x}
		}
	}
	return format.Value{Kind: format.Decimal, Text: withoutExponent(text)}
}

// withoutExponent writes a number out in full. It clamps an exponent that puts the number beyond the range of
// any float.
func withoutExponent(text string) string {
	const beyondFloats = 400
	mantissa, exponent, found := strings.Cut(strings.ToLower(text), "e")
	if !found {
		return text
	}
	unsigned := strings.TrimPrefix(mantissa, "-")
	sign := mantissa[:len(mantissa)-len(unsigned)]
	whole, fraction, _ := strings.Cut(unsigned, ".")
	power, _ := strconv.Atoi(exponent) // out of range, this is the nearest int
	limit := len(mantissa) + beyondFloats
	power = min(max(power, -limit), limit)

	digits := strings.Repeat("0", max(-power, 0)) + whole + fraction + strings.Repeat("0", max(power, 0))
	point := len(whole) + max(power, 0)
	return sign + digits[:point] + "." + digits[point:]
}
