package where

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/vonk/vonk/rdd/format"
)

// outcome is how two values compare, or a set of such results.
type outcome uint8

const (
	less outcome = 1 << iota
	equal
	greater
	// unordered is the outcome of any comparison with NaN.
	unordered
)

// outcomesOf has, for each operator, the outcomes that make it true.
var outcomesOf = map[string]outcome{
	"=": equal, "in": equal, "!=": less | greater | unordered, "<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
}

func outcomeOfSign(sign int) outcome { return 1 << (sign + 1) }

func (o outcome) sign() int { return int(o>>1) - 1 }

// family is a set of kinds whose values can be compared with each other.
type family uint8

const (
	noFamily family = iota
	numbers
	texts
	bools
	times
)

func familyOf(kind format.Kind) family {
	switch kind {
	case format.Int, format.Float, format.Decimal:
		return numbers
	case format.String, format.Bytes:
		return texts
	case format.Bool:
		return bools
	case format.Date, format.Time:
		return times
	}
	return noFamily
}

// compare takes two values of one family, and never rounds. Text is ordered by its bytes, and
// false comes before true.
func compare(a, b *format.Value) outcome {
	switch familyOf(a.Kind) {
	case texts:
		return outcomeOfSign(strings.Compare(a.Text, b.Text))
	case times:
		return outcomeOfSign(a.Time.Compare(b.Time))
	case bools:
		return outcomeOfSign(cmp.Compare(rank(a.Bool), rank(b.Bool)))
	}
	return compareNumbers(a, b)
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}

func compareNumbers(a, b *format.Value) outcome {
	switch {
	case a.Kind == format.Int && b.Kind == format.Int:
		return outcomeOfSign(cmp.Compare(a.Int, b.Int))
	case math.IsNaN(a.Float) || math.IsNaN(b.Float):
		return unordered
	case a.Kind == format.Float && b.Kind == format.Float, math.IsInf(a.Float, 0), math.IsInf(b.Float, 0):
		return outcomeOfSign(cmp.Compare(a.Float, b.Float)) // a value of another kind has Float zero, which compares correctly with an infinity
	case a.Kind == format.Int && b.Kind == format.Float:
		return outcomeOfSign(compareIntToFloat(a.Int, b.Float))
	case a.Kind == format.Float && b.Kind == format.Int:
		return outcomeOfSign(-compareIntToFloat(b.Int, a.Float))
	}
	return outcomeOfSign(compareDecimals(decimalOf(a), decimalOf(b)))
}

func compareIntToFloat(i int64, x float64) int {
	switch rounded := float64(i); {
	case rounded != x:
		return cmp.Compare(rounded, x)
	case x == 1<<63:
		return -1
	}
	return cmp.Compare(i, int64(x))
}

// decimalOf formats a number without an exponent. A Float with a fraction gives its shortest digits, so that
// 0.1 equals the decimal 0.10.
func decimalOf(v *format.Value) string {
	switch {
	case v.Kind == format.Int:
		return strconv.FormatInt(v.Int, 10)
	case v.Kind == format.Decimal:
		return v.Text
	case v.Float == math.Trunc(v.Float):
		return strconv.FormatFloat(v.Float, 'f', 0, 64)
	}
	return strconv.FormatFloat(v.Float, 'f', -1, 64)
}

func compareDecimals(a, b string) int {
	signA, wholeA, fractionA := splitDecimal(a)
	signB, wholeB, fractionB := splitDecimal(b)
	if signA != signB {
		return cmp.Compare(signA, signB)
	}
	return signA * cmp.Or(cmp.Compare(len(wholeA), len(wholeB)), strings.Compare(wholeA, wholeB), strings.Compare(fractionA, fractionB))
}

// splitDecimal drops the zeros that do not change the number.
func splitDecimal(text string) (sign int, whole, fraction string) {
	digits, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ = strings.Cut(digits, ".")
	switch whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0"); {
	case whole == "" && fraction == "":
		return 0, "", ""
	case negative:
		return -1, whole, fraction
	}
	return 1, whole, fraction
}
