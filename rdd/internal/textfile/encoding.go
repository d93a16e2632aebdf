package textfile

import (
	"bufio"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// EncodingNamed accepts the names that web browsers accept, and also those of UTF-32.
func EncodingNamed(name string) (encoding.Encoding, error) {
	switch strings.ToLower(name) {
	case "utf-32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), nil
	case "utf-32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), nil
	}
	return htmlindex.Get(name)
}

// The byte-order marks of UTF-32, which unicode.BOMOverride does not know.
const utf32BigEndian, utf32LittleEndian = "\x00\x00\xfe\xff", "\xff\xfe\x00\x00"

// decoded converts text to UTF-8, according to its byte-order mark. Text without a mark has the named
// encoding, or passes through if that is nil.
func decoded(content *bufio.Reader, named encoding.Encoding) (io.Reader, error) {
	start, err := content.Peek(len(utf32BigEndian))
	switch mark := string(start); {
	case err != nil && err != io.EOF:
		return nil, err
	case mark == utf32BigEndian || mark == utf32LittleEndian:
		return utf32.UTF32(utf32.BigEndian, utf32.ExpectBOM).NewDecoder().Reader(content), nil
	case named == nil:
		return transform.NewReader(content, unicode.BOMOverride(transform.Nop)), nil
	}
	return transform.NewReader(content, unicode.BOMOverride(named.NewDecoder())), nil
}
