package jsonfile

import (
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
	errWide   = errors.New("the file has zero bytes between its characters, as UTF-16 and UTF-32 do: name the file's encoding")

	startsArray = regexp.MustCompile(`^\s*\[\s*(\{|\]?$)`)
)

// readLines calls each for every line that is not blank. An error from each makes the line a bad record. If
// objects is set, so does any JSON value other than an object.
func readLines(s format.Split, objects bool, each func(line string) (more bool, err error)) error {
	if start, _ := s.Bounds(); start == 0 && objects && s.Size() > s.MaxRecordBytes() {
		// A large array on one line would otherwise be refused as too long a line, which hides the real cause.
		if head, err := io.ReadAll(io.LimitReader(s.Text(0), 64)); err == nil && startsArray.Match(head) {
			return s.Fail(0, errArray)
		}
	}
	for offset, line := range s.Lines() {
		// Concatenated files have byte-order marks in the middle.
		if line = trimSpace(strings.TrimPrefix(line, "\ufeff")); line == "" {
			continue
		}
		more, err := true, checkText(line, objects)
		if err == nil {
			more, err = each(line)
		}
		if err == nil {
			if !more {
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

func trimSpace(line string) string {
	if line != "" && line[0] > ' ' && line[len(line)-1] > ' ' {
		return line
	}
	return strings.Trim(line, space)
}

func checkText(line string, objects bool) error {
	switch {
	case objects && line[0] != '{':
		return fmt.Errorf("%.20q is not an object: %s", line, hint)
	case !utf8.ValidString(line):
		return errors.New("the line is not UTF-8: name the file's encoding")
	case hasLoneSurrogate(line):
		return errors.New(`a string has half a character: an escape from \ud800 to \udfff without its partner`)
	}
	return nil
}

// wrongLayout returns an error if a bad line shows that the whole file is not JSON Lines.
func wrongLayout(offset int64, line string) error {
	switch {
	case line == "[", offset == 0 && startsArray.MatchString(line):
		return errArray
	case line == "{", offset == 0 && line[0] == '{' && strings.ContainsAny(line[len(line)-1:], "{[,"):
		return errPretty
	case offset == 0 && strings.HasPrefix(strings.TrimLeft(line, "\x00"), "{\x00"):
		return errWide
	}
	return nil
}
