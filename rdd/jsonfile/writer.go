package jsonfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"unicode/utf8"

	gojson "github.com/goccy/go-json"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/jsontext"
)

func init() { format.Register[Writer]() }

// Writer writes each record on a line, as encoding/json does but without escaping HTML. It
// refuses text that is not UTF-8, and in a struct also NaN and infinity.
type Writer struct {
	// Columns describes records of type format.Row. What JSON has no type for is written as a
	// string: dates, times, bytes in base64, "NaN" and "Infinity".
	Columns []format.Column
}

// Extension implements format.Writer.
func (Writer) Extension() string { return ".jsonl" }

// NewEncoder implements format.Writer.
func (w Writer) NewEncoder(out io.Writer, record reflect.Type) (format.Encoder, error) {
	isRow, err := fields.IsRow(record, w.Columns)
	switch {
	case err != nil:
		return nil, err
	case isRow:
		return newRowEncoder(out, w.Columns)
	}
	e := &encoder{out: out, audit: audit{}, hasBadTime: timeSearches{}.of(record)}
	if e.json = gojson.NewEncoder(&e.line); containsType(record, mayBeMiswritten, marshaler) {
		e.json = json.NewEncoder(&e.line)
	}
	e.json.SetEscapeHTML(false)
	return e, checkType(record, marshaler)
}

// lineEncoder is the Encoder of either JSON library.
type lineEncoder interface {
	Encode(record any) error
	SetEscapeHTML(on bool)
}

type encoder struct {
	out        io.Writer
	json       lineEncoder
	line       bytes.Buffer
	audit      audit
	hasBadTime timeSearch
}

func (e *encoder) Encode(record any) error {
	e.line.Reset()
	err := e.json.Encode(record)
	// The encoder writes a byte that is not UTF-8 as \ufffd, so only records with that escape need the slow
	// audit.
	if err != nil || e.hasBadTime != nil && e.hasBadTime(reflect.ValueOf(record).Elem(), 0) || bytes.Contains(e.line.Bytes(), []byte(`\ufffd`)) {
		if fault := e.audit.check(reflect.ValueOf(record), 0); fault != nil {
			return fault
		}
	}
	switch {
	case err != nil:
		return err
	case !utf8.Valid(e.line.Bytes()): // from a MarshalJSON method
		return jsontext.ErrNotUTF8
	}
	_, err = e.out.Write(e.line.Bytes())
	return err
}

func (*encoder) Close() error { return nil }

type rowEncoder struct {
	out     io.Writer
	columns []format.Column
	// prefixes has the text before each value: a bracket or comma, the key and a colon.
	prefixes [][]byte
	line     []byte
}

func newRowEncoder(out io.Writer, columns []format.Column) (format.Encoder, error) {
	e := &rowEncoder{out: out, columns: columns}
	for _, c := range columns {
		prefix, err := jsontext.AppendString([]byte{','}, c.Name)
		if err != nil {
			return nil, fmt.Errorf("the name of column %q: %w", c.Name, err)
		}
		e.prefixes = append(e.prefixes, append(prefix, ':'))
	}
	e.prefixes[0][0] = '{'
	return e, nil
}

func (e *rowEncoder) Encode(record any) (err error) {
	row := *record.(*format.Row)
	if err := fields.CheckRow(row, e.columns); err != nil {
		return err
	}
	e.line = e.line[:0]
	for i, prefix := range e.prefixes {
		if e.line, err = appendCell(append(e.line, prefix...), row[i], &e.columns[i]); err != nil {
			return fmt.Errorf("column %q: %w", e.columns[i].Name, err)
		}
	}
	e.line = append(e.line, "}\n"...)
	_, err = e.out.Write(e.line)
	return err
}

func (*rowEncoder) Close() error { return nil }

// appendCell is jsontext.AppendCell, with the fast library for nested values.
func appendCell(out []byte, v format.Value, c *format.Column) ([]byte, error) {
	if v.Kind == format.JSON && utf8.ValidString(v.Text) {
		if buffer := bytes.NewBuffer(out); gojson.Compact(buffer, bytesOf(v.Text)) == nil {
			return buffer.Bytes(), nil
		}
	}
	return jsontext.AppendCell(out, v, c)
}
