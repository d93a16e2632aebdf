package hive

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/vonk/vonk/rdd/format"
)

const timeLayout = "2006-01-02 15:04:05.999999999"

// timeLayouts has Vonk's and Spark's spelling, DuckDB's with an offset, and those of ISO 8601.
var timeLayouts = []string{
	timeLayout, timeLayout + "Z07", timeLayout + "Z07:00", "2006-01-02T15:04:05.999999999", time.RFC3339Nano, time.DateOnly,
}

var isDecimal = regexp.MustCompile(`^-?\d+(\.\d+)?$`).MatchString

// Format returns the text of a value that is not null, before escaping. A time is given in UTC.
func Format(v format.Value) (string, error) {
	switch v.Kind {
	case format.Bool:
		return strconv.FormatBool(v.Bool), nil
	case format.Int:
		return strconv.FormatInt(v.Int, 10), nil
	case format.Float:
		return formatFloat(v.Float), nil
	case format.Date, format.Time:
		return formatTime(v)
	case format.Decimal:
		_, err := Parse(v.Text, v.Kind)
		return v.Text, err
	}
	if !utf8.ValidString(v.Text) {
		return "", fmt.Errorf("%.60q is not UTF-8, as a folder's name must be", v.Text)
	}
	return v.Text, nil
}

// formatFloat keeps the point in a whole number, so that no reader takes it for an integer.
func formatFloat(x float64) string {
	switch size := math.Abs(x); {
	case math.IsInf(x, 1):
		return "Infinity"
	case math.IsInf(x, -1):
		return "-Infinity"
	case size >= 1e15, size < 1e-5 && x != 0:
		return strings.Replace(strconv.FormatFloat(x, 'E', -1, 64), "+", "", 1)
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func formatTime(v format.Value) (string, error) {
	t := v.Time.UTC()
	switch {
	case t.Year() < 0 || t.Year() > 9999:
		return "", fmt.Errorf("the year of %v is not from 0 to 9999", t)
	case v.Kind == format.Time:
		return t.Format(timeLayout), nil
	case !t.Equal(t.Truncate(24 * time.Hour)):
		return "", fmt.Errorf("%v is no date, since it is not midnight in UTC", v.Time)
	}
	return t.Format(time.DateOnly), nil
}

// Parse reads the unescaped text of a folder as a value of a kind. It accepts what Format, Spark and DuckDB
// write. A time without an offset is in UTC.
func Parse(text string, kind format.Kind) (format.Value, error) {
	v, valid := format.Value{Kind: kind}, true
	var err error
	switch kind {
	case format.Bool:
		v.Bool = strings.EqualFold(text, "true")
		valid = v.Bool || strings.EqualFold(text, "false")
	case format.Int:
		v.Int, err = strconv.ParseInt(text, 10, 64)
	case format.Float:
		v.Float, err = strconv.ParseFloat(text, 64)
		valid = !strings.ContainsAny(text, "xX_") // refuse Go's hexadecimal floats and underscores
	case format.Decimal:
		v.Text, valid = text, isDecimal(text)
	case format.Date:
		v.Time, err = time.Parse(time.DateOnly, text)
	case format.Time:
		v.Time, err = parseTime(text)
	default:
		v.Text = text
	}
	if err != nil || !valid {
		return format.Value{}, fmt.Errorf("%.60q is not a value of kind %v", text, kind)
	}
	return v, nil
}

func parseTime(text string) (t time.Time, err error) {
	for _, layout := range timeLayouts {
		if t, err = time.Parse(layout, text); err == nil {
			break
		}
	}
	return t.UTC(), err
}
