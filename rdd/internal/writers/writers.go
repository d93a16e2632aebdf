// Package writers carries a format.Writer to executors: its type by name, and its
// options as a record.
package writers

import (
	"fmt"
	"reflect"

	"github.com/vonk/vonk/executor/codec"
)

// Packed is a serialized Writer.
type Packed struct {
	Type    string
	Options []byte
}

type packing struct {
	pack   func(any) ([]byte, error)
	unpack func([]byte) (any, error)
}

// known changes only while packages are initialized.
var known = map[string]packing{}

func nameOf(t reflect.Type) string { return t.PkgPath() + " " + t.String() }

// Register makes W known by name. It fails if a W cannot be serialized.
func Register[W any]() error {
	known[nameOf(reflect.TypeFor[W]())] = packing{
		func(w any) ([]byte, error) { return codec.Marshal(w.(W)) },
		func(options []byte) (any, error) { return codec.Unmarshal[W](options) },
	}
	_, err := codec.For[W]()
	return err
}

// Pack takes a Writer, or a pointer to one.
func Pack(writer any) (Packed, error) {
	v := reflect.ValueOf(writer)
	for _, v := range []reflect.Value{v, reflect.Indirect(v)} {
		if !v.IsValid() {
			break
		}
		if p, ok := known[nameOf(v.Type())]; ok {
			options, err := p.pack(v.Interface())
			return Packed{nameOf(v.Type()), options}, err
		}
	}
	return Packed{}, fmt.Errorf("the format is nil, or format.Register was not called for %T", writer)
}

// Unpack returns the Writer.
func (p Packed) Unpack() (any, error) {
	packing, ok := known[p.Type]
	if !ok {
		return nil, fmt.Errorf("this executor does not know the format %s: call format.Register from an init function", p.Type)
	}
	return packing.unpack(p.Options)
}
