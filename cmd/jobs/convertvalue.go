package jobs

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/vonk/vonk/rdd/format"
)

var (
	plainNumber  = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	plainInteger = regexp.MustCompile(`^[-+]?\d+(\.0*)?$`)
	// otherSpelling matches a number or date in an unsupported spelling, which would sort
	// wrongly as text.
	otherSpelling = regexp.MustCompile(`^[-+$€£]?\d[\d.,/_ -]*%?$`)
	startsAsDate  = regexp.MustCompile(`^\d{4}-\d\d-\d\d($|[T ]\d)`)
)

// apparentKind guesses the kind from the literal's text, for a column that has no kind of its
// own. Float stands for any number.
func (l literal) apparentKind(isCSV bool) format.Kind {
	switch {
	case l.quoted:
	case plainNumber.MatchString(l.text):
		return format.Float
	case startsAsDate.MatchString(l.text):
		return format.Time
	case !isCSV && (l.text == "true" || l.text == "false"):
		return format.Bool
	}
	return format.String
}

// valueAs returns the argument of rdd.Where for a column of the kind.
func valueAs(kind format.Kind, text string) (any, error) {
	switch kind {
	case format.Bool:
		if b, err := strconv.ParseBool(strings.ToLower(text)); err == nil {
			return b, nil
		}
		return nil, fmt.Errorf("the column holds true and false, and %q is neither", text)
	case format.Int, format.Float:
		return numberOf(text)
	case format.Decimal: // Where takes a string for a decimal, and keeps every digit
		if plainNumber.MatchString(text) && !strings.ContainsAny(text, "eE") {
			return strings.TrimPrefix(text, "+"), nil
		}
		return nil, fmt.Errorf("the column holds decimals, and %q is not one like -12.50", text)
	case format.Date, format.Time:
		return timeOf(text)
	case format.Bytes:
		if b, err := base64.StdEncoding.DecodeString(text); err == nil {
			return b, nil
		}
		return nil, fmt.Errorf("the column holds bytes, and %q is not base64", text)
	}
	return text, nil
}

// numberOf parses a number. A whole number without an exponent is never rounded.
func numberOf(text string) (any, error) {
	if plainInteger.MatchString(text) {
		digits, _, _ := strings.Cut(strings.TrimPrefix(text, "+"), ".")
		if i, err := strconv.ParseInt(digits, 10, 64); err == nil {
			return i, nil
		}
		if u, err := strconv.ParseUint(digits, 10, 64); err == nil {
			return u, nil
		}
		return nil, fmt.Errorf("%s does not fit 64 bits: write it with an exponent to round it, or in quotes if the column is text", text)
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		return x, nil
	}
	return nil, fmt.Errorf("the column holds numbers, and %q is not one", text)
}

// timeOf takes a time without an offset to be in UTC, as the readers do.
func timeOf(text string) (any, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return t, nil
		}
	}
	return nil, fmt.Errorf("%q is not a date like 2024-01-31, or a time like 2024-01-31T15:04:05Z", text)
}
