package jsonfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/vonk/vonk/rdd/format"
)

const (
	space = " \t\r\n"
	hint  = "JSON Lines has one whole record on each line, not pretty-printed and not in an array"
)

var (
	errArray  = errors.New("the file is one JSON array, not JSON Lines with a record on each line: convert it with jq -c '.[]'")
	errPretty = errors.New("the file is pretty-printed JSON, not JSON Lines with a record on each line: convert it with jq -c '.'")

	startsArray = regexp.MustCompile(`^\s*\[\s*(\{|\]?$)`)
)

// readLines parses each line that is not blank. If objects is set, nothing else is a record.
func readLines[T any](s format.Split, objects bool, parse func(line string) (T, error), yield func(T) bool) error {
	if start, _ := s.Bounds(); start == 0 && objects && s.Size() > s.MaxRecordBytes() {
		// An array on one line would be refused for its length, which is not the cause.
		if head, err := io.ReadAll(io.LimitReader(s.Text(0), 64)); err == nil && startsArray.Match(head) {
			return s.Fail(0, errArray)
		}
	}
	for offset, line := range s.Lines() {
		// Files that were joined have byte-order marks within.
		if line = strings.Trim(strings.TrimPrefix(line, "\ufeff"), space); line == "" {
			continue
		}
		record, err := parseLine(line, objects, parse)
		if err == nil {
			if !yield(record) {
				return nil
			}
		} else if cause := wrongLayout(offset, line); cause != nil {
			// Skipping would lose every record, or take inner objects for records.
			return s.Fail(offset, cause)
		} else if err := s.Reject(offset, err); err != nil {
			return err
		}
	}
	return nil
}

func parseLine[T any](line string, objects bool, parse func(line string) (T, error)) (none T, err error) {
	switch {
	case objects && line[0] != '{':
		return none, fmt.Errorf("%.20q is not an object: %s", line, hint)
	case !utf8.ValidString(line):
		return none, errors.New("the line is not UTF-8: name the file's encoding")
	case hasLoneSurrogate(line):
		return none, errors.New(`a string has half a character: an escape from \ud800 to \udfff without its partner`)
	}
	return parse(line)
}

// wrongLayout tells from a bad line whether the whole file is other than JSON Lines.
func wrongLayout(offset int64, line string) error {
	switch {
	case line == "[", offset == 0 && startsArray.MatchString(line):
		return errArray
	case line == "{", offset == 0 && line[0] == '{' && strings.ContainsAny(line[len(line)-1:], "{[,"):
		return errPretty
	}
	return nil
}

func notJSON(err *json.SyntaxError) error {
	return fmt.Errorf("byte %d of the record: %w: %s", err.Offset, err, hint)
}

// checkSyntax is json.Valid with a reason.
func checkSyntax(line string) error {
	if json.Valid([]byte(line)) {
		return nil
	}
	err := json.Unmarshal([]byte(line), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return notJSON(syntax)
	}
	return err
}
