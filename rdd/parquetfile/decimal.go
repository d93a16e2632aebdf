package parquetfile

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

const (
	// maxDigits bounds the text of a decimal, whatever a damaged footer says.
	maxDigits = 1000
	// An int32 and an int64 hold every number of so many digits.
	int32Digits, int64Digits = 9, 18
)

func checkDecimal(c format.Column) error {
	if c.Scale < 0 || c.Precision < max(c.Scale, 1) || c.Precision > maxDigits {
		return fmt.Errorf("%q cannot be a decimal with %d of %d digits after the point", c.Name, c.Scale, c.Precision)
	}
	return nil
}

func powerOfTwo(bytes int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*bytes)) }

// unscaled returns the i-th decimal's digits as an integer, if they fit an int64.
func (n *node) unscaled(numbers []int64, bytes []string, i int) (number int64, fits bool) {
	if len(bytes) == 0 {
		return numbers[i], numbers[i] >= 0 || !n.unsigned64
	}
	if bytes[i] != "" && bytes[i][0] >= 0x80 {
		number = -1
	}
	for _, b := range []byte(bytes[i]) {
		if number<<8>>8 != number {
			return 0, false
		}
		number = number<<8 | int64(b)
	}
	return number, true
}

// appendDecimal formats the i-th value.
func (n *node) appendDecimal(text []byte, numbers []int64, bytes []string, i int) []byte {
	start := len(text)
	switch number, fits := n.unscaled(numbers, bytes, i); {
	case fits:
		text = strconv.AppendInt(text, number, 10)
	case n.unsigned64:
		text = strconv.AppendUint(text, uint64(number), 10)
	default:
		large := new(big.Int).SetBytes([]byte(bytes[i]))
		if bytes[i][0] >= 0x80 {
			large.Sub(large, powerOfTwo(len(bytes[i])))
		}
		text = large.Append(text, 10)
	}
	if n.Scale == 0 {
		return text
	} else if text[start] == '-' {
		start++
	}
	for len(text)-start <= n.Scale {
		text = slices.Insert(text, start, '0')
	}
	return slices.Insert(text, len(text)-n.Scale, '.')
}

// decodeDecimals cuts the texts of a batch from one buffer, which is never changed afterwards.
func (n *node) decodeDecimals(stored *column.Values, out *vector) {
	out.texts = resize(out.texts, stored.Len())
	text := make([]byte, 0, stored.Len()*(min(n.Precision, int64Digits)+len("-0.")))
	for i := range out.texts {
		start := len(text)
		text = n.appendDecimal(text, stored.Numbers, stored.Bytes, i)
		out.texts[i] = unsafe.String(&text[start], len(text)-start)
	}
}

// decimalBytes returns how many bytes hold that many digits and a sign.
func decimalBytes(precision int) int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(precision)), nil).BitLen()/8 + 1
}

// appendDigits adds the sign and the digits of a decimal, without its point. It never rounds.
func appendDigits(digits []byte, text string, c format.Column) ([]byte, error) {
	unsigned, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	notDigit := func(r rune) bool { return r < '0' || r > '9' }
	if len(whole)+len(fraction) == 0 || strings.ContainsFunc(whole, notDigit) || strings.ContainsFunc(fraction, notDigit) {
		return nil, fmt.Errorf("%.40q is not a decimal such as -12.50", text)
	}
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	if len(whole) > c.Precision-c.Scale || len(fraction) > c.Scale {
		return nil, fmt.Errorf("%.40s does not fit %d digits with %d after the point", text, c.Precision, c.Scale)
	}
	if negative {
		digits = append(digits, '-')
	}
	digits = append(append(append(digits, '0'), whole...), fraction...)
	for range c.Scale - len(fraction) {
		digits = append(digits, '0')
	}
	return digits, nil
}

// putTwosComplement fills stored with the number in digits. The caller has checked that it fits.
func putTwosComplement(stored, digits []byte) {
	if number, err := strconv.ParseInt(string(digits), 10, 64); err == nil {
		for i := len(stored) - 1; i >= 0; i, number = i-1, number>>8 {
			stored[i] = byte(number)
		}
		return
	}
	large, _ := new(big.Int).SetString(string(digits), 10)
	large.Mod(large, powerOfTwo(len(stored))).FillBytes(stored)
}
