// Package codec turns records into bytes and keys into hashes, without
// reflection per record. It is part of the engine: programs use package rdd.
//
// A type is compiled once into a flat list of steps over its memory:
//
//	c, err := codec.For[Order]() // err names a field that would not survive
//	var w codec.Writer
//	c.Encode(&w, &order)
//	c.Decode(codec.NewReader(w.Buf), &again)
//
// The bytes carry no names or types, so they mean something only to the same
// binary. Numbers, strings, arrays, slices, maps, pointers and structs of
// exported fields are exact, nil and empty included. A time.Time keeps its zone.
// A type with a binary, gob or msgpack marshaler is encoded by that. A text or
// JSON marshaler, which is often lossy, is used only if nothing else would do.
package codec

import (
	"reflect"
	"unsafe"
)

// Codec encodes and decodes values of one type. It is safe for concurrent use.
type Codec[T any] struct{ plan *plan }

// For returns the codec of T, or an error naming the field that has none.
func For[T any]() (Codec[T], error) { return WithHandles[T](nil) }

// WithHandles is For, except that values of the types that isHandle picks are
// not encoded. They are set aside in Writer.Handles, and decoding takes their
// replacements from Reader.Handle.
func WithHandles[T any](isHandle func(reflect.Type) bool) (Codec[T], error) {
	c, err := ForType(reflect.TypeFor[T](), isHandle)
	return Codec[T](c), err
}

// Encode appends at least one byte to w. A failure is left in w.Err. To avoid
// an allocation, v should point into the heap.
func (c Codec[T]) Encode(w *Writer, v *T) { c.plan.encode(w, unsafe.Pointer(v)) }

// Decode overwrites all of v with the next value of r. A failure is left in
// r.Err. Strings in v share r's bytes.
func (c Codec[T]) Decode(r *Reader, v *T) { c.plan.decode(r, unsafe.Pointer(v)) }

// DecodeWhole is Decode for data that must be exactly one value, and must not change afterwards.
func (c Codec[T]) DecodeWhole(data []byte, v *T) error {
	r := NewReader(data)
	if c.Decode(r, v); r.More() {
		r.fail(errDamaged)
	}
	return r.Err
}

// Body returns the addresses of the two ends of the first string or slice of numbers
// in v, for prefetching. They are zero if it has none.
func (c Codec[T]) Body(v *T) (first, last uintptr) { return c.plan.bodyOf(unsafe.Pointer(v)) }

func (p *plan) bodyOf(value unsafe.Pointer) (first, last uintptr) {
	if p.body == nil {
		return 0, 0
	}
	s := *(*string)(unsafe.Add(value, p.body.offset)) // a slice starts like a string
	first = uintptr(unsafe.Pointer(unsafe.StringData(s)))
	if p.body.kind == stepRawSlice {
		return first, first + uintptr(len(s))*p.body.size
	}
	return first, first + uintptr(len(s))
}

// Mutable reports whether two copies of a value can share memory that either
// could change.
func (c Codec[T]) Mutable() bool { return c.plan.mutable }

// Flat reports whether a value refers to no memory outside itself.
func (c Codec[T]) Flat() bool { return c.plan.flat }

// Canonical reports whether equal values are sure to give equal bytes, which a
// type's own marshaler does not promise.
func (c Codec[T]) Canonical() bool { return !c.plan.custom }

// Marshal encodes one value.
func Marshal[T any](v T) ([]byte, error) {
	c, err := For[T]()
	if err != nil {
		return nil, err
	}
	var w Writer
	c.Encode(&w, &v)
	return w.Buf, w.Err
}

// Unmarshal decodes one value. The data must not change afterwards.
func Unmarshal[T any](data []byte) (v T, err error) {
	c, err := For[T]()
	if err != nil {
		return v, err
	}
	err = c.DecodeWhole(data, &v)
	return v, err
}
