package parquetfile

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/vonk/vonk/rdd/format"
)

// maxDigits bounds the text of a decimal, whatever a damaged footer says.
const maxDigits = 1000

func checkDecimal(c format.Column) error {
	if c.Scale < 0 || c.Precision < max(c.Scale, 1) || c.Precision > maxDigits {
		return fmt.Errorf("%q cannot be a decimal with %d of %d digits after the point", c.Name, c.Scale, c.Precision)
	}
	return nil
}

func powerOfTwo(bytes int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*bytes)) }

// decimalText takes the digits without their point: an integer, or bytes in two's complement.
func decimalText(v *parquet.Value, scale int) string {
	var unscaled big.Int
	switch v.Kind() {
	case parquet.Int32:
		unscaled.SetInt64(int64(v.Int32()))
	case parquet.Int64:
		unscaled.SetInt64(v.Int64())
	default:
		stored := v.ByteArray()
		if unscaled.SetBytes(stored); len(stored) > 0 && stored[0] >= 0x80 {
			unscaled.Sub(&unscaled, powerOfTwo(len(stored)))
		}
	}
	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	if scale > 0 {
		digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}

// decimalType is the smallest that holds so many digits.
func decimalType(precision int) parquet.Type {
	switch {
	case precision <= 9:
		return parquet.Int32Type
	case precision <= 18:
		return parquet.Int64Type
	}
	limit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(precision)), nil)
	return parquet.FixedLenByteArrayType(limit.BitLen()/8 + 1)
}

// decimalValue never rounds.
func decimalValue(text string, c format.Column, stored parquet.Type) (parquet.Value, error) {
	digits, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	if all := whole + fraction; all == "" || strings.Trim(all, "0123456789") != "" {
		return parquet.Value{}, fmt.Errorf("%.40q is not a decimal such as -12.50", text)
	}
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	if len(whole) > c.Precision-c.Scale || len(fraction) > c.Scale {
		return parquet.Value{}, fmt.Errorf("%.40s does not fit %d digits with %d after the point", text, c.Precision, c.Scale)
	}
	unscaled, _ := new(big.Int).SetString("0"+whole+fraction+strings.Repeat("0", c.Scale-len(fraction)), 10)
	if negative {
		unscaled.Neg(unscaled)
	}
	switch stored.Kind() {
	case parquet.Int32:
		return parquet.Int32Value(int32(unscaled.Int64())), nil
	case parquet.Int64:
		return parquet.Int64Value(unscaled.Int64()), nil
	}
	unscaled.Mod(unscaled, powerOfTwo(stored.Length()))
	return parquet.FixedLenByteArrayValue(unscaled.FillBytes(make([]byte, stored.Length()))), nil
}
