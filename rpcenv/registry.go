package rpcenv

import (
	"bytes"
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
)

var registry = struct {
	sync.RWMutex
	names    map[reflect.Type]string
	decoders map[string]func([]byte) (any, error)
}{names: map[reflect.Type]string{}, decoders: map[string]func([]byte) (any, error){}}

// Register lets values of the named type M travel between nodes, as msgpack. Call it in an
// init function of both the sending and the receiving program. On the wire, the type is
// identified by its package's name and its own, such as "main.Ping".
//
// Register panics if M holds something that would not arrive as it was sent: an unexported
// field, an interface, a function or a channel. A time.Time arrives in the receiver's zone.
func Register[M any]() {
	t := reflect.TypeFor[M]()
	name := t.String()
	if err := checkMessage(t, name, map[reflect.Type]bool{}); err != nil {
		panic("rpcenv.Register: " + err.Error())
	}
	registry.Lock()
	defer registry.Unlock()
	if registry.decoders[name] != nil && registry.names[t] != name {
		panic("rpcenv.Register: two different types are named " + name)
	}
	registry.names[t] = name
	registry.decoders[name] = func(body []byte) (any, error) {
		var msg M
		err := msgpack.Unmarshal(body, &msg)
		return msg, err
	}
}

// Registered returns the types that Register has been given, in order of name.
func Registered() []reflect.Type {
	registry.RLock()
	defer registry.RUnlock()
	return slices.SortedFunc(maps.Keys(registry.names), func(a, b reflect.Type) int { return strings.Compare(a.String(), b.String()) })
}

func encode(msg any) (name string, body []byte, err error) {
	registry.RLock()
	name, known := registry.names[reflect.TypeOf(msg)]
	registry.RUnlock()
	if !known {
		return "", nil, fmt.Errorf("the sender has not called rpcenv.Register[%T]", msg)
	}
	var buffer bytes.Buffer
	encoder := msgpack.GetEncoder()
	defer msgpack.PutEncoder(encoder)
	encoder.Reset(&buffer)
	encoder.UseCompactInts(true)
	if err := encoder.Encode(msg); err != nil {
		return "", nil, fmt.Errorf("encoding %s: %w", name, err)
	}
	return name, buffer.Bytes(), nil
}

func decode(name string, body []byte) (any, error) {
	registry.RLock()
	decoder := registry.decoders[name]
	registry.RUnlock()
	if decoder == nil {
		return nil, fmt.Errorf("the receiver has not called rpcenv.Register[%s]", name)
	}
	msg, err := decoder(body)
	if err != nil {
		return nil, fmt.Errorf("decoding %s: %w", name, err)
	}
	return msg, nil
}

func marshalsItself(t reflect.Type) bool {
	switch reflect.New(t).Interface().(type) {
	case msgpack.CustomEncoder, msgpack.Marshaler, encoding.BinaryMarshaler, encoding.TextMarshaler:
		return true
	}
	return false
}

func checkMessage(t reflect.Type, path string, seen map[reflect.Type]bool) error {
	if seen[t] {
		return nil
	}
	seen[t] = true
	if t.Kind() == reflect.Struct {
		return checkFields(t, path, seen)
	}
	if marshalsItself(t) {
		return nil
	}
	switch t.Kind() {
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Complex64, reflect.Complex128:
		return fmt.Errorf("%s is of type %s, which cannot be sent", path, t)
	case reflect.Map:
		if err := checkMessage(t.Key(), path+" (key)", seen); err != nil {
			return err
		}
		return checkMessage(t.Elem(), path+"[]", seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return checkMessage(t.Elem(), path+"[]", seen)
	default:
		return nil
	}
}

func checkFields(t reflect.Type, path string, seen map[reflect.Type]bool) error {
	for field := range t.Fields() {
		at := path + "." + field.Name
		switch {
		case field.Anonymous && marshalsItself(field.Type) && t.NumField() > 1:
			return fmt.Errorf("%s is embedded, so its marshaler would drop the fields beside it: give it a name", at)
		case marshalsItself(t), field.Name == "_", field.Name == "_msgpack", field.Tag.Get("msgpack") == "-":
		case !field.IsExported():
			return fmt.Errorf("%s is unexported, and would not be sent", at)
		default:
			if err := checkMessage(field.Type, at, seen); err != nil {
				return err
			}
		}
	}
	return nil
}
