package jsonfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
)

// Reader reads each line as a T: a struct, format.Row, or another type that encoding/json takes.
type Reader[T any] struct {
	// Columns says what a format.Row holds. Names match exactly, and a key that a line lacks
	// is null. A String column takes any value, and has the JSON text of one that is no string.
	Columns []format.Column
}

// Check implements format.Reader.
func (r Reader[T]) Check() error {
	if isRow, err := fields.IsRow(reflect.TypeFor[T](), r.Columns); isRow || err != nil {
		return err
	}
	return checkType(reflect.TypeFor[T](), reflect.TypeFor[json.Unmarshaler]())
}

// Read implements format.Reader.
func (r Reader[T]) Read(s format.Split, yield func(T) bool) error {
	if yieldRow, ok := any(yield).(func(format.Row) bool); ok {
		return readLines(s, true, newRowParser(r.Columns).parse, yieldRow)
	}
	t := reflect.TypeFor[T]()
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	objects := (t.Kind() == reflect.Struct || t.Kind() == reflect.Map) && !marshals(t, reflect.TypeFor[json.Unmarshaler]())
	loose := holds(t, func(t reflect.Type) bool { return t.Kind() == reflect.Interface })
	return readLines(s, objects, func(line string) (record T, err error) {
		if loose && json.Valid([]byte(line)) { // an interface would get numbers as float64, and lose digits
			decoder := json.NewDecoder(strings.NewReader(line))
			decoder.UseNumber()
			err = decoder.Decode(&record)
		} else {
			err = json.Unmarshal([]byte(line), &record)
		}
		if err != nil {
			err = explain[T](line, err)
		}
		return record, err
	}, yield)
}

// explain names the field, which encoding/json leaves out if a type's own method has failed.
func explain[T any](line string, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && !json.Valid([]byte(line)) {
		return notJSON(syntax)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Errorf("field %q: the JSON %s does not fit %v", wrong.Field, wrong.Value, wrong.Type)
	}
	for key, value := range members(line) {
		alone := json.Unmarshal([]byte("{"+key+":"+value+"}"), new(T))
		if alone != nil && alone.Error() == err.Error() {
			if bad, ok := errors.AsType[*time.ParseError](err); ok {
				err = fmt.Errorf("%.60q is not a time like 2024-01-31T15:04:05Z: read another spelling into a string", bad.Value)
			}
			return fmt.Errorf("field %s: %w", key, err)
		}
	}
	return err
}
