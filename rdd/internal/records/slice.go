package records

import (
	"math/rand/v2"
	"reflect"
	"unsafe"
)

// Slice is a slice of records whose type is known only at run time.
type Slice struct {
	// values is the slice at its full capacity, of which len records are in use.
	values reflect.Value
	first  unsafe.Pointer
	size   uintptr
	len    int
}

// NewSlice returns an empty slice.
func NewSlice(t *Type) *Slice { return sliceOf(reflect.MakeSlice(reflect.SliceOf(t.Reflect), 0, 0)) }

// View returns a Slice that shares the memory of values.
func View[T any](values []T) *Slice { return sliceOf(reflect.ValueOf(values)) }

func sliceOf(values reflect.Value) *Slice {
	return &Slice{values, values.UnsafePointer(), values.Type().Elem().Size(), values.Len()}
}

// Values returns the records of s, or nil if s is nil.
//
//go:noinline
func Values[T any](s *Slice) []T {
	if s == nil {
		return nil
	}
	return s.values.Interface().([]T)[:s.len]
}

// Len returns the number of records.
func (s *Slice) Len() int { return s.len }

// At returns the address of the i-th record, which must exist.
func (s *Slice) At(i int) Pointer { return Pointer(unsafe.Add(s.first, uintptr(i)*s.size)) }

// Range returns a Slice that shares some of the records.
func (s *Slice) Range(from, to int) *Slice { return sliceOf(s.values.Slice(from, to)) }

// Each reports whether yield always asked for more.
func (s *Slice) Each(yield Yield) bool {
	for i := range s.len {
		if !yield(s.At(i)) {
			return false
		}
	}
	return true
}

// Shuffle puts the records in a random order.
func (s *Slice) Shuffle(random *rand.Rand) {
	random.Shuffle(s.len, reflect.Swapper(s.values.Interface()))
}

// Add appends a record for the caller to overwrite, and returns its address.
func (s *Slice) Add() Pointer {
	if s.len == s.values.Len() {
		s.values = reflect.Append(s.values, reflect.Zero(s.values.Type().Elem()))
		s.values, s.first = s.values.Slice(0, s.values.Cap()), s.values.UnsafePointer()
	}
	s.len++
	return s.At(s.len - 1)
}

// Truncate keeps at most the first n records.
func (s *Slice) Truncate(n int) {
	if n < s.len {
		s.values.Slice(n, s.len).Clear()
		s.len = n
	}
}
