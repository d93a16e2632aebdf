// Package jsontext formats a cell as JSON, for the rows of JSON Lines and for the nested
// values of Parquet. Every program links it, so it uses only the standard library.
package jsontext

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
)

// ErrNotUTF8 refuses text that is not UTF-8. JSON could hold such text only by replacing some of its bytes.
var ErrNotUTF8 = errors.New("the text is not UTF-8: name its encoding when it is read, or treat it as bytes")

// Append adds v to out, on one line. As in Spark, values for which JSON has no type become strings: dates,
// times, bytes in base64, "NaN" and "Infinity".
func Append(out []byte, v format.Value) ([]byte, error) {
	switch v.Kind {
	case format.Null:
		return append(out, "null"...), nil
	case format.String:
		return AppendString(out, v.Text)
	case format.Bool:
		return strconv.AppendBool(out, v.Bool), nil
	case format.Int:
		return strconv.AppendInt(out, v.Int, 10), nil
	case format.Float:
		return appendFloat(out, v.Float), nil
	case format.Date:
		return v.Time.AppendFormat(out, `"`+time.DateOnly+`"`), nil
	case format.Time:
		if _, offset := v.Time.Zone(); offset%60 != 0 { // RFC 3339 has no seconds in an offset
			v.Time = v.Time.UTC()
		}
		return v.Time.AppendFormat(out, `"`+time.RFC3339Nano+`"`), nil
	case format.Bytes:
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), []byte(v.Text)), '"'), nil
	case format.Decimal, format.JSON:
		return appendCompact(out, v)
	}
	return out, fmt.Errorf("%v is unknown", v.Kind)
}

// ZonelessLayout formats the times of a Zoneless column.
const ZonelessLayout = "2006-01-02T15:04:05.999999999"

// AppendCell is Append for a value of a column.
func AppendCell(out []byte, v format.Value, c *format.Column) ([]byte, error) {
	if v.Kind == format.Time && c.Zoneless {
		return v.Time.AppendFormat(out, `"`+ZonelessLayout+`"`), nil
	}
	return Append(out, v)
}

func appendCompact(out []byte, v format.Value) ([]byte, error) {
	buffer := bytes.NewBuffer(out)
	if err := json.Compact(buffer, unsafe.Slice(unsafe.StringData(v.Text), len(v.Text))); err != nil || !utf8.ValidString(v.Text) {
		return out, fmt.Errorf("%.40q is not valid as %v", v.Text, v.Kind)
	}
	return buffer.Bytes(), nil
}

// AppendString adds text in quotes, with the escapes of encoding/json but none for HTML.
func AppendString(out []byte, text string) ([]byte, error) {
	if !utf8.ValidString(text) {
		return out, ErrNotUTF8
	}
	if out = append(out, '"'); !needsEscapes(text) {
		return append(append(out, text...), '"'), nil
	}
	for _, r := range text {
		switch {
		case r <= '\\' && shortEscapes[r] != 0:
			out = append(out, '\\', shortEscapes[r])
		case r < ' ', r == '\u2028', r == '\u2029':
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"'), nil
}

var shortEscapes = [...]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func needsEscapes(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			return true
		}
	}
	return false
}

func appendFloat(out []byte, x float64) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return append(out, `"NaN"`...)
	case math.IsInf(x, 1):
		return append(out, `"Infinity"`...)
	case math.IsInf(x, -1):
		return append(out, `"-Infinity"`...)
	case x != 0 && (size < 1e-6 || size >= 1e16):
		return strconv.AppendFloat(out, x, 'e', -1, 64)
	case x == math.Trunc(x): // the point tells a reader that the column is of floats
		return strconv.AppendFloat(out, x, 'f', 1, 64)
	}
	return strconv.AppendFloat(out, x, 'f', -1, 64)
}
