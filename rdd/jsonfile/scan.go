package jsonfile

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unsafe"

	gojson "github.com/goccy/go-json"
)

// The functions here find where keys and values lie in a line. They leave checking the syntax to the JSON
// library. On invalid JSON they terminate, but their results are meaningless.

// bytesOf does not copy, so its result must not be written to.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// byteAt returns zero past the end of the text.
func byteAt(text string, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

func skipSpace(text string, i int) int {
	for uint(i) < uint(len(text)) && text[i] <= ' ' {
		i++
	}
	return i
}

// skipMark skips the bracket, colon or comma at i and the space after it.
func skipMark(text string, i int) int { return skipSpace(text, min(i+1, len(text))) }

// skipString returns the offset after the string that opens at i. It searches 8 bytes at a time.
func skipString(text string, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i++; i < len(text); {
		if i+8 <= len(text) {
			word := binary.LittleEndian.Uint64(bytesOf(text[i : i+8]))
			quotes, backslashes := word^(ones*'"'), word^(ones*'\\')
			marks := ((quotes-ones)&^quotes | (backslashes-ones)&^backslashes) & highs
			if marks == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(marks) / 8
		}
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
		i++
	}
	return len(text)
}

// skipValue returns the offset after the value that starts at i.
func skipValue(text string, i int) int {
	switch byteAt(text, i) {
	case '"':
		return skipString(text, i)
	case '{', '[':
		return skipNested(text, i)
	}
	for uint(i) < uint(len(text)) && !endsLiteral[text[i]] {
		i++
	}
	return i
}

var endsLiteral = [256]bool{',': true, '}': true, ']': true, ' ': true, '\t': true, '\r': true, '\n': true}

func skipNested(text string, i int) int {
	for depth := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = skipString(text, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// nextItem moves from the end of a value to the next key or element. At the end of the object or
// array it returns the offset after the closing bracket.
func nextItem(text string, i int) (next int, more bool) {
	if uint(i+1) < uint(len(text)) && text[i] == ',' && text[i+1] > ' ' {
		return i + 1, true
	}
	return nextItemPastSpace(text, i)
}

func nextItemPastSpace(text string, i int) (next int, more bool) {
	i = skipSpace(text, i)
	return skipMark(text, i), byteAt(text, i) == ','
}

// firstItem is like nextItem, from an opening bracket.
func firstItem(text string, i int) (next int, more bool) {
	if i = skipMark(text, i); byteAt(text, i)|0x20 == '}' { // ']' too
		return i + 1, false
	}
	return i, true
}

// members yields the keys and values of an object in order, as they are spelled. If the text is
// not an object, there are none.
func members(object string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		if byteAt(object, 0) != '{' {
			return
		}
		for i, more := firstItem(object, 0); more; {
			keyEnd := skipString(object, i)
			start := skipMark(object, skipSpace(object, keyEnd))
			end := skipValue(object, start)
			if !yield(object[i:keyEnd], object[start:end]) {
				return
			}
			i, more = nextItem(object, end)
		}
	}
}

// unquote returns "" for an invalid string.
func unquote(quoted string) string {
	if len(quoted) >= 2 && strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	if gojson.UnmarshalOf(bytesOf(quoted), &text) != nil {
		return ""
	}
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
