package codec

import (
	"bytes"
	"encoding"
	"encoding/gob"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/vmihailenco/msgpack/v5"
)

// marshaler is one pair of methods by which a type encodes itself.
type marshaler struct {
	implemented func(pointer reflect.Type) bool
	marshal     func(pointer any) ([]byte, error)
	unmarshal   func(pointer any, data []byte) error
}

func newMarshaler[M, U any](marshal func(M) ([]byte, error), unmarshal func(U, []byte) error) *marshaler {
	return &marshaler{
		implemented: func(t reflect.Type) bool {
			return t.Implements(reflect.TypeFor[M]()) && t.Implements(reflect.TypeFor[U]())
		},
		marshal:   func(v any) ([]byte, error) { return marshal(v.(M)) },
		unmarshal: func(v any, data []byte) error { return unmarshal(v.(U), data) },
	}
}

var (
	exactMarshalers = []*marshaler{
		newMarshaler(encoding.BinaryMarshaler.MarshalBinary, encoding.BinaryUnmarshaler.UnmarshalBinary),
		newMarshaler(gob.GobEncoder.GobEncode, gob.GobDecoder.GobDecode),
		newMarshaler(msgpack.Marshaler.MarshalMsgpack, msgpack.Unmarshaler.UnmarshalMsgpack),
		newMarshaler(
			func(v msgpack.CustomEncoder) ([]byte, error) { return msgpack.Marshal(v) },
			func(v msgpack.CustomDecoder, data []byte) error {
				return v.DecodeMsgpack(msgpack.NewDecoder(bytes.NewReader(data)))
			}),
	}
	textMarshalers = []*marshaler{
		newMarshaler(encoding.TextMarshaler.MarshalText, encoding.TextUnmarshaler.UnmarshalText),
		newMarshaler(json.Marshaler.MarshalJSON, json.Unmarshaler.UnmarshalJSON),
	}
)

// findMarshaler passes over methods that a struct may have got from an embedded
// field, because those would drop the fields beside it.
func findMarshaler(t reflect.Type, among []*marshaler) *marshaler {
	for _, m := range among {
		if m.implemented(reflect.PointerTo(t)) && m.embeddedIn(t) == "" {
			return m
		}
	}
	return nil
}

func (m *marshaler) embeddedIn(t reflect.Type) (field string) {
	if t.Kind() != reflect.Struct {
		return ""
	}
	for f := range t.Fields() {
		if f.Anonymous && (m.implemented(f.Type) || m.implemented(reflect.PointerTo(f.Type))) {
			return f.Name
		}
	}
	return ""
}

func embeddingHint(t reflect.Type) string {
	for _, m := range slices.Concat(exactMarshalers, textMarshalers) {
		if field := m.embeddedIn(t); field != "" {
			return " and make the embedded " + field + " a named field"
		}
	}
	return ""
}
