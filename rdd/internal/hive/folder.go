// Package hive formats and parses the folder names of a partitioned table, such as day=2024-01-31, as Hive,
// Spark and DuckDB do.
package hive

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/vonk/vonk/rdd/format"
)

// nullValue stands for a null in a folder's name.
const nullValue = "__HIVE_DEFAULT_PARTITION__"

// maxName is the longest name that common file systems allow. It holds for buckets too, so
// that a table can be copied to a disk.
const maxName = 255

// Folder returns the name of the folder for the rows in which a column has a value.
//
// An empty string gives "column=", as in DuckDB. Hive and Spark would turn it into a null.
func Folder(column string, value format.Value) (string, error) {
	text := nullValue
	if value.Kind != format.Null {
		spelled, err := Format(value)
		if err != nil {
			return "", fmt.Errorf("the partition column %q: %w", column, err)
		}
		text = Escape(spelled)
	}
	name := Escape(column) + "=" + text
	if name[0] == '.' { // listings would skip it
		name = "%2E" + name[1:]
	}
	if len(name) > maxName {
		return "", fmt.Errorf("the partition column %q has a value that is too long for a folder: the name %.60q... has %d bytes, and the limit is %d", column, name, len(name), maxName)
	}
	return name, nil
}

// ParseFolder takes a folder's name apart, if it has the form column=value. The value is a
// null or of kind String, for [Parse] to turn into another kind.
func ParseFolder(name string) (column string, value format.Value, ok bool) {
	column, text, ok := strings.Cut(name, "=")
	switch {
	case !ok || column == "":
		return "", format.Value{}, false
	case text != nullValue:
		value = format.Value{Kind: format.String, Text: Unescape(text)}
	}
	return Unescape(column), value, true
}

// Escape percent-encodes the bytes that Hive encodes, and a few more that would not read back.
func Escape(text string) string {
	var escaped strings.Builder
	for i := range len(text) {
		if needsEscape(text, i) {
			fmt.Fprintf(&escaped, "%%%02X", text[i])
		} else {
			escaped.WriteByte(text[i])
		}
	}
	return escaped.String()
}

func needsEscape(text string, i int) bool {
	switch c, rest := text[i], text[i:]; {
	case c < ' ', c == 0x7f, strings.IndexByte(`"#%'*/:=?\{[]^`, c) >= 0:
		return true
	case i == 0 && (text == nullValue || strings.EqualFold(text, "null")): // DuckDB takes both for a null
		return true
	case rest == "." && strings.HasSuffix(text, ".."), strings.HasPrefix(rest, "__0x"): // gocloud.dev rewrites these in keys
		return true
	case rest == "_$folder$", rest == "._COPYING_": // listings skip names with these endings
		return true
	}
	return false
}

// Unescape undoes any %XX. A % without two hexadecimal digits stands for itself.
func Unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if code, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(code), i+2
			}
		}
		plain = append(plain, c)
	}
	return string(plain)
}
