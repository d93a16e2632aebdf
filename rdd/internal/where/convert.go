package where

import (
	"encoding/hex"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/format"
)

// Convert returns a condition with its values converted from one kind to another. The condition
// stays as it is unless all of its values convert.
func Convert(c format.Condition, from, to format.Kind, convert func(text string) (string, bool)) format.Condition {
	values := slices.Clone(c.Values)
	for i, v := range values {
		if v.Kind != from {
			return c
		}
		text, ok := convert(v.Text)
		if !ok {
			return c
		}
		values[i] = format.Value{Kind: to, Text: text}
	}
	sortValues(values)
	c.Values = values
	return c
}

// UUIDsAsBytes is for a column that holds the 16 bytes of a UUID, and not its text.
func UUIDsAsBytes(c format.Condition) format.Condition {
	return Convert(c, format.String, format.Bytes, func(text string) (string, bool) {
		raw, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		return string(raw), err == nil && len(raw) == 16 && len(text) == 36
	})
}
