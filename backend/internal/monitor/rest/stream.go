package rest

// The JSON of a large stage is many times the size of its records. It is written a
// task at a time, so that one request cannot use up a driver's memory.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
)

const indentUnit = "  "

// stream writes a JSON value whose first line is already indented.
type stream func(w io.Writer, indent string) error

// encode returns a stream that encodes the value in one piece. A value that is already a stream is
// returned as it is.
func encode[T any](value T) stream {
	if s, ok := any(value).(stream); ok {
		return s
	}
	return func(w io.Writer, indent string) error {
		text, err := json.MarshalIndent(value, indent, indentUnit)
		if err == nil {
			_, err = w.Write(text)
		}
		return err
	}
}

func array[T any](items []T, f func(T) stream) stream { return sequence("[", "]", items, f) }

// object writes a JSON object. f must return a member.
func object[T any](items []T, f func(T) stream) stream { return sequence("{", "}", items, f) }

// member writes one member of an object. The name must not need escaping.
func member(name string, value stream) stream {
	return func(w io.Writer, indent string) error {
		if _, err := fmt.Fprintf(w, `"%s": `, name); err != nil {
			return err
		}
		return value(w, indent)
	}
}

// withMember encodes a struct with one more member at its end. The struct must encode at least one field.
func withMember[T any](value T, last stream) stream {
	return func(w io.Writer, indent string) error {
		text, err := json.MarshalIndent(value, indent, indentUnit)
		if err != nil {
			return err
		}
		opening := string(bytes.TrimSuffix(text, []byte("\n"+indent+"}"))) + ","
		return sequence(opening, "}", []stream{last}, encode)(w, indent)
	}
}

func sequence[T any](opening, closing string, items []T, f func(T) stream) stream {
	return func(w io.Writer, indent string) error {
		before, inner := opening, indent+indentUnit
		for _, item := range items {
			if _, err := fmt.Fprint(w, before, "\n", inner); err != nil {
				return err
			}
			if err := f(item)(w, inner); err != nil {
				return err
			}
			before = ","
		}
		if len(items) > 0 {
			before = "\n" + indent
		}
		_, err := fmt.Fprint(w, before, closing)
		return err
	}
}
