package codec

import (
	"reflect"
	"sync"
	"unsafe"
)

// Untyped stands for a type that is known only at run time. A *Untyped is the address of a
// value of that type, and must never be dereferenced.
//
// Go compiles generic code again for each type in each program. Code that takes records
// by *Untyped is compiled once, with the engine.
type Untyped struct{}

// Type has what untyped code needs to make and copy the values of one type.
type Type struct {
	Reflect reflect.Type
	// Assign is *to = *from.
	Assign func(to, from *Untyped)
}

// TypeOf returns the Type of T.
//
//go:noinline
func TypeOf[T any]() Type {
	return Type{reflect.TypeFor[T](), func(to, from *Untyped) { *(*T)(unsafe.Pointer(to)) = *(*T)(unsafe.Pointer(from)) }}
}

// New allocates a zero value.
func (t Type) New() *Untyped { return (*Untyped)(reflect.New(t.Reflect).UnsafePointer()) }

var compiled sync.Map // reflect.Type to *plan

// ForType is WithHandles for a type that is known only at run time. If isHandle is nil,
// no value is a handle.
func ForType(t reflect.Type, isHandle func(reflect.Type) bool) (Codec[Untyped], error) {
	if isHandle != nil {
		p, err := compileCodec(t, isHandle)
		return Codec[Untyped]{p}, err
	}
	if p, ok := compiled.Load(t); ok {
		return Codec[Untyped]{p.(*plan)}, nil
	}
	p, err := compileCodec(t, func(reflect.Type) bool { return false })
	if err == nil {
		compiled.Store(t, p)
	}
	return Codec[Untyped]{p}, err
}
