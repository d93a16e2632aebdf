package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	gojson "github.com/goccy/go-json"
)

// Lines come from buffers that are never reused, so a string need not be copied out of its line.
var shareStrings = []gojson.DecodeOptionFunc{gojson.DecodeNoCopyString()}

// decoder reads lines into records of one type.
type decoder struct {
	record    reflect.Type
	shape     *shape
	inspector inspector
	// hasMethods says that the record has parts with their own unmarshal methods, which may keep the addresses
	// of those parts.
	hasMethods bool
	// stream decodes the lines that are written to pending. It is set only for a record that holds an
	// interface, since only a Decoder can keep the numbers in an interface as json.Number.
	stream  *gojson.Decoder
	pending bytes.Buffer
}

func newDecoder(record reflect.Type) *decoder {
	d := &decoder{record: record, shape: shapeOf(record, map[reflect.Type]*shape{})}
	d.hasMethods = containsType(record, func(t reflect.Type) bool { return t != timeType && marshals(t, unmarshaler) }, unmarshaler)
	if containsType(record, func(t reflect.Type) bool { return t.Kind() == reflect.Interface }, marshaler, unmarshaler) {
		d.startStream()
	}
	return d
}

func (d *decoder) startStream() {
	d.pending.Reset()
	d.stream = gojson.NewDecoder(&d.pending)
	d.stream.UseNumber()
}

// decode takes a pointer to a zero record.
func (d *decoder) decode(line string, record any) error {
	var requiredErr error
	if d.shape != nil {
		line, requiredErr = d.inspector.inspect(d.shape, line)
	}
	if !d.inspector.needsFallback && d.unmarshal(line, record) == nil {
		return requiredErr
	}
	// encoding/json decides about a line that the fast library has refused or may misread.
	if err := checkSyntax(line); err != nil {
		return err
	}
	reflect.ValueOf(record).Elem().SetZero()
	if err := d.standard(line, record); err != nil {
		return d.explain(line, err)
	}
	return requiredErr
}

func (d *decoder) unmarshal(line string, record any) error {
	if d.stream == nil || !isValid(line) {
		return gojson.UnmarshalWithOption(bytesOf(line), record, shareStrings...)
	}
	d.pending.WriteString(line)
	d.pending.WriteByte('\n')
	err := d.stream.Decode(record)
	if err != nil {
		d.startStream()
	}
	return err
}

// explain adds the field's name to an error. encoding/json leaves the name out if a type's own unmarshal
// method failed.
func (d *decoder) explain(line string, err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Errorf("field %q: the JSON %s does not fit %v", wrong.Field, wrong.Value, wrong.Type)
	}
	for key, value := range members(line) {
		if alone := d.standard("{"+key+":"+value+"}", reflect.New(d.record).Interface()); alone != nil && alone.Error() == err.Error() {
			if bad, ok := errors.AsType[*time.ParseError](err); ok {
				err = fmt.Errorf("%.60q is not a time like 2024-01-31T15:04:05Z: read another spelling into a string", bad.Value)
			}
			return fmt.Errorf("field %s: %w", key, err)
		}
	}
	return err
}

// standard decodes a line of valid JSON with encoding/json.
func (d *decoder) standard(line string, record any) error {
	standard := json.NewDecoder(strings.NewReader(line))
	if d.stream != nil {
		standard.UseNumber()
	}
	return standard.Decode(record)
}
