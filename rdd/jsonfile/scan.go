package jsonfile

import (
	"encoding/json"
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
)

// members yields the keys and values of an object in order, as they are spelled. The text must
// be valid JSON. If it is not an object, there are none.
func members(object string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		rest, more := strings.CutPrefix(object, "{")
		for more && !strings.HasPrefix(strings.TrimLeft(rest, space), "}") {
			var key, value string
			key, rest = cutValue(rest)
			value, rest = cutValue(rest[1:])
			more, rest = yield(key, value) && rest[0] == ',', rest[1:]
		}
	}
}

// cutValue cuts text before the colon, comma or bracket that ends its first value.
func cutValue(text string) (value, rest string) {
	for i, depth := 0, 0; ; i++ {
		switch c := text[i]; c {
		case '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']', ':', ',':
			if depth == 0 {
				return strings.TrimSpace(text[:i]), text[i:]
			} else if c == '}' || c == ']' {
				depth--
			}
		}
	}
}

// unquote takes a valid JSON string.
func unquote(quoted string) string {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(quoted), &text) // it is valid
	return text
}

// hasLoneSurrogate finds the escapes that encoding/json would replace with U+FFFD.
func hasLoneSurrogate(line string) bool {
	for {
		at := strings.IndexByte(line, '\\')
		if at < 0 || at+1 == len(line) {
			return false
		}
		if first := escapedRune(line[at:]); !utf16.IsSurrogate(first) {
			line = line[at+2:]
		} else if utf16.DecodeRune(first, escapedRune(line[at+6:])) != '\ufffd' {
			line = line[at+12:]
		} else {
			return true
		}
	}
}

// escapedRune returns 0 unless the text starts as \u00e9 does.
func escapedRune(text string) rune {
	if len(text) < 6 || text[:2] != `\u` {
		return 0
	}
	r, _ := strconv.ParseUint(text[2:6], 16, 16)
	return rune(r)
}
