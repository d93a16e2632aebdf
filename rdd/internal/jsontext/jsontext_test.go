package jsontext_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/jsontext"
)

func FuzzTextIsSpelledAsByTheStandardLibrary(f *testing.F) {
	for _, text := range []string{"", " { \"a <\u2028\" : [ 1.0 , null ] }\n", "[1,]", "01", "1 2", "\"\t\"", "\b\f\x00\x7f\\", `"\x"`, "1\x00"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := bytes.NewBufferString("before")
		valid := json.Compact(want, []byte(text)) == nil && utf8.ValidString(text)
		if got, err := jsontext.Append([]byte("before"), format.Value{Kind: format.JSON, Text: text}); valid != (err == nil) || valid && string(got) != want.String() {
			t.Errorf("as JSON: got %q and %v, want %q", got, err, want)
		}

		text += "\n"
		want.Truncate(len("before"))
		standard := json.NewEncoder(want)
		standard.SetEscapeHTML(false)
		valid = standard.Encode(text) == nil && utf8.ValidString(text)
		if got, err := jsontext.AppendString([]byte("before"), text); valid != (err == nil) || valid && string(got) != strings.TrimSpace(want.String()) {
			t.Errorf("as a string: got %q and %v, want %q", got, err, want)
		}
	})
}
