// Package cells reads numbers, times and truth values as people and spreadsheets spell
// them. It never guesses: what could mean two things is an [Ambiguous] error.
package cells

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Ambiguous is the error for a cell that has two readings, until an option chooses between them. The problem
// lies in the whole file's convention, so skipping such cells would lose good records.
type Ambiguous string

func (a Ambiguous) Error() string { return string(a) }

// Numbers is how a file spells numbers.
type Numbers struct {
	// Point is the decimal mark, '.' or ','. Zero means '.', but a number that suggests a decimal comma is
	// then ambiguous.
	Point byte
	// AmbiguousPoint makes 1.234 ambiguous too, since its point may separate thousands.
	AmbiguousPoint bool
}

var errNotNumber = errors.New("is not a number")

// Float reads a float of the given size in bits.
func (n Numbers) Float(text string, bits int) (float64, error) {
	if f, ok := plainFloat(text, cmp.Or(n.Point, '.')); ok && bits == 64 && !n.AmbiguousPoint {
		return f, nil
	}
	if n.Point == ',' && !strings.ContainsAny(text, ".,") || n.Point != ',' && (!n.AmbiguousPoint || !MayBeThousands(text)) {
		if f, err := strconv.ParseFloat(text, bits); err == nil && !strings.Contains(text, "_") {
			return f, nil
		}
	}
	plain, err := n.plain(make([]byte, 0, 32), text)
	if err != nil {
		return 0, err
	}
	f, err := strconv.ParseFloat(string(plain), bits)
	if err != nil {
		return 0, fmt.Errorf("does not fit a float%d", bits)
	}
	return f, nil
}

// Int reads a whole number, which may be spelled as 12.0 or 1.2E+03.
func (n Numbers) Int(text string, bits int) (int64, error) {
	if i, ok := plainInt(text); ok && i>>(bits-1) == i>>63 {
		return i, nil
	}
	i, err := strconv.ParseInt(text, 10, bits)
	if err == nil {
		return i, nil
	}
	if text, err = n.whole(text); err != nil {
		return 0, err
	}
	if i, err = strconv.ParseInt(text, 10, bits); err != nil {
		return 0, fmt.Errorf("does not fit an int%d", bits)
	}
	return i, nil
}

// Uint is like Int.
func (n Numbers) Uint(text string, bits int) (uint64, error) {
	if i, ok := plainInt(text); ok && i >= 0 && i>>bits == 0 {
		return uint64(i), nil
	}
	u, err := strconv.ParseUint(text, 10, bits)
	if err == nil {
		return u, nil
	}
	if text, err = n.whole(text); err != nil {
		return 0, err
	}
	if u, err = strconv.ParseUint(text, 10, bits); err != nil {
		return 0, fmt.Errorf("does not fit a uint%d", bits)
	}
	return u, nil
}

// Decimal returns a number exactly, spelled as -1234.50.
func (n Numbers) Decimal(text string) (string, error) {
	plain, err := n.plain(make([]byte, 0, 32), text)
	if err == nil && strings.Contains(string(plain), "e") {
		err = errors.New("is not an exact decimal: it has an exponent")
	}
	return string(plain), err
}

// Plain returns a number exactly, spelled as -1234.5e6. It is for a cell that may or may not be
// whole, and refuses one that is ambiguous as a float.
func (n Numbers) Plain(text string) (string, error) {
	if _, ok := plainFloat(text, '.'); ok && n.Point != ',' && !n.AmbiguousPoint {
		return text, nil
	}
	plain, err := n.plain(make([]byte, 0, 32), text)
	return string(plain), err
}

// roundedFrom is the number of digits from which spreadsheets switch to an exponent, and lose digits when they
// save.
const roundedFrom = 12

// whole returns a whole number as a sign and digits.
func (n Numbers) whole(text string) (string, error) {
	n.AmbiguousPoint = true // 1.000 could be one or a thousand, and both are whole
	plain, err := n.plain(make([]byte, 0, 32), text)
	if err != nil {
		return "", err
	}
	mantissa, exponent, _ := strings.Cut(string(plain), "e")
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	integer, fraction, _ := strings.Cut(mantissa, ".")
	// An exponent out of range gives the largest int32, which leads to the same outcome.
	power, _ := strconv.ParseInt(exponent, 10, 32)

	digits := strings.TrimLeft(integer+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	padding := power - int64(len(fraction))
	zeros := padding + int64(len(digits)-len(significant))
	switch {
	case digits == "":
		return "0", nil
	case zeros < 0:
		return "", errors.New("is not a whole number")
	case (fraction != "" || strings.Contains(text, "E+")) && padding > 0 && padding+int64(len(digits)) >= roundedFrom:
		return "", errors.New("may have lost digits to a spreadsheet's rounding: export it in full, or read it as a float")
	case negative:
		significant = "-" + significant
	}
	return significant + strings.Repeat("0", int(min(zeros, 20))), nil
}

// plain appends the number in the syntax of package strconv.
func (n Numbers) plain(to []byte, text string) ([]byte, error) {
	text = strings.TrimSpace(text)
	if n.Point != 0 {
		if plain, ok := normalize(to, text, n.Point); ok {
			return plain, nil
		}
		return nil, fmt.Errorf("%w with the decimal mark '%c'", errNotNumber, n.Point)
	}
	_, withComma := normalize(to, text, ',')
	plain, withPoint := normalize(to, text, '.')
	switch {
	case withPoint && withComma && (strings.Contains(text, ",") || n.AmbiguousPoint && MayBeThousands(text)):
		return nil, Ambiguous("may have a decimal mark or a thousands mark: set csvfile.Reader's Decimal to '.' or ','")
	case withPoint:
		return plain, nil
	case withComma:
		return nil, Ambiguous("seems to be written with decimal commas: set csvfile.Reader's Decimal to ',' (or to '.', if it is a bad cell)")
	}
	return nil, errNotNumber
}

// MayBeThousands reports whether text is like 1.234, which is a whole number in locales with a decimal comma.
func MayBeThousands(text string) bool {
	integer, fraction, _ := strings.Cut(strings.TrimLeft(text, "+-−"), ".")
	return len(fraction) == 3 && leadsThousands(integer) && countDigits(fraction) == 3
}

// ShowsPoint reports whether text is a number only if the decimal mark is a point.
func ShowsPoint(text string) bool {
	_, withPoint := normalize(nil, text, '.')
	_, withComma := normalize(nil, text, ',')
	return withPoint && !withComma
}

func leadsThousands(group string) bool {
	return group != "" && len(group) <= 3 && group[0] != '0' && countDigits(group) == len(group)
}

// normalize appends a number without its plus sign and thousands marks, and with '.' as its decimal mark.
func normalize(to []byte, text string, point byte) (plain []byte, ok bool) {
	c := cursor(text)
	if c.sign() < 0 {
		to = append(to, '-')
	}
	integer := c.digits()
	if to = append(to, integer...); integer == "" {
		to = append(to, '0')
	}
	if mark := c.thousandsMark(point); mark != "" && leadsThousands(integer) {
		group := ""
		for c.take(mark) {
			// India groups by twos before the last three.
			if group = c.digits(); len(group) != 3 && (len(group) != 2 || mark != ",") {
				return nil, false
			}
			to = append(to, group...)
		}
		if len(group) != 3 {
			return nil, false
		}
	}
	fraction := ""
	if c.take(string(rune(point))) {
		if fraction = c.digits(); fraction != "" {
			to = append(append(to, '.'), fraction...)
		}
	}
	if c.take("e") || c.take("E") {
		if to = append(to, 'e'); c.sign() < 0 {
			to = append(to, '-')
		}
		exponent := c.digits()
		if to = append(to, exponent...); exponent == "" {
			return nil, false
		}
	}
	return to, c == "" && (integer != "" || fraction != "")
}

func (c cursor) thousandsMark(point byte) string {
	for _, mark := range [...]string{",", ".", " ", "'", "’", "\u00a0", "\u202f"} {
		if mark[0] != point && strings.HasPrefix(string(c), mark) {
			return mark
		}
	}
	return ""
}

// Bool reads a truth value.
func Bool(text string) (bool, error) {
	text = strings.TrimSpace(text)
	for i, word := range [...]string{"true", "false", "1", "0", "yes", "no", "t", "f", "y", "n"} {
		if len(text) == len(word) && strings.EqualFold(text, word) {
			return i%2 == 0, nil
		}
	}
	return false, errors.New("is not true, false, yes, no, 1 or 0")
}
