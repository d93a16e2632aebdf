package rdd

import (
	"fmt"
	"io"
	"reflect"
	"strconv"

	"github.com/vonk/vonk/rdd/format"
)

// Text is the format of one record to a line, for Save. A Pair becomes its key, a tab
// and its value. Anything else but a string or []byte is printed as by fmt.Print.
// Nothing is quoted: a string that holds a line end reads back as two.
type Text struct{}

func init() { format.Register[Text]() }

// Extension is empty.
func (Text) Extension() string { return "" }

// NewEncoder starts a file.
func (Text) NewEncoder(w io.Writer, record reflect.Type) (format.Encoder, error) {
	return &textEncoder{file: w, appendText: textAppenderFor(record)}, nil
}

// textBatch is how many bytes of lines are written at once.
const textBatch = 256 << 10

type textEncoder struct {
	file       io.Writer
	appendText textAppender
	buffer     []byte
}

func (e *textEncoder) Encode(record any) error {
	if e.buffer = append(e.appendText(e.buffer, record), '\n'); len(e.buffer) < textBatch {
		return nil
	}
	return e.Close()
}

func (e *textEncoder) Close() error {
	_, err := e.file.Write(e.buffer)
	e.buffer = e.buffer[:0]
	return err
}

// textAppender takes a pointer to a record.
type textAppender func(text []byte, record any) []byte

// textAppenderFor picks, once for a type, a way to print it that needs no allocation.
func textAppenderFor(t reflect.Type) textAppender {
	switch zero := reflect.New(t).Interface().(type) {
	case *string:
		return func(b []byte, s any) []byte { return append(b, *s.(*string)...) }
	case *[]byte:
		return func(b []byte, s any) []byte { return append(b, *s.(*[]byte)...) }
	case *int:
		return func(b []byte, n any) []byte { return strconv.AppendInt(b, int64(*n.(*int)), 10) }
	case *int64:
		return func(b []byte, n any) []byte { return strconv.AppendInt(b, *n.(*int64), 10) }
	case pair:
		if t.PkgPath() == reflect.TypeFor[Text]().PkgPath() {
			return zero.textAppender()
		}
	}
	return func(b []byte, v any) []byte { return fmt.Append(b, reflect.ValueOf(v).Elem().Interface()) }
}

// pair is a *Pair, or a pointer to a struct that embeds one.
type pair interface{ textAppender() textAppender }

func (*Pair[K, V]) textAppender() textAppender {
	key, value := textAppenderFor(reflect.TypeFor[K]()), textAppenderFor(reflect.TypeFor[V]())
	return func(b []byte, record any) []byte {
		p := record.(*Pair[K, V])
		return value(append(key(b, &p.Key), '\t'), &p.Value)
	}
}
