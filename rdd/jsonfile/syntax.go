package jsonfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	gojson "github.com/goccy/go-json"
)

func isValid(text string) bool { return gojson.Valid(bytesOf(text)) }

// checkSyntax is like isValid, but returns encoding/json's description of the error.
func checkSyntax(line string) error {
	if isValid(line) {
		return nil
	}
	err := json.Unmarshal([]byte(line), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("byte %d of the record: %w%s", syntax.Offset, syntax, adviceFor(line, syntax))
	}
	return err
}

// adviceFor returns "" unless the error has a likely cause.
func adviceFor(line string, err *json.SyntaxError) string {
	at := max(int(err.Offset)-1, 0)
	startsWith := func(word string) bool { return strings.HasPrefix(line[at:], word) }
	switch reason := err.Error(); {
	case strings.Contains(reason, "end of JSON input"), strings.Contains(reason, "after top-level value"):
		return ": " + hint
	case startsWith("NaN"), startsWith("Infinity"):
		return ": JSON has no NaN or Infinity, though Python writes them: write null in their place"
	case startsWith("'"), startsWith("None"), startsWith("True"), startsWith("False"):
		return ": this looks like Python's own notation, not JSON: write it with json.dumps"
	case strings.Contains(reason, "in string literal"):
		return `: a control character in a string must be escaped, as \t is`
	}
	return ""
}
