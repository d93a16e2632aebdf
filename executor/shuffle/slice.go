package shuffle

import (
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/executor/internal/keyhash"
)

// slice is a Go slice whose element type is known only at run time.
type slice struct {
	element  reflect.Type
	size     uintptr
	first    unsafe.Pointer
	len, cap int
}

func newSlice(element reflect.Type, length int) slice {
	s := slice{element: element, size: element.Size()}
	s.extend(length)
	return s
}

// at does not check i.
func (s *slice) at(i int) *untyped { return (*untyped)(unsafe.Add(s.first, uintptr(i)*s.size)) }

// extend adds n elements, and returns the index of the first. The capacity is a power of two.
func (s *slice) extend(n int) int {
	if s.len+n > s.cap {
		s.reserve(powerOfTwo(s.len + n))
	}
	s.len += n
	return s.len - n
}

func (s *slice) reserve(capacity int) {
	if capacity <= s.cap {
		return
	}
	larger := reflect.MakeSlice(reflect.SliceOf(s.element), capacity, capacity)
	if s.len > 0 {
		reflect.Copy(larger, reflect.SliceAt(s.element, s.first, s.len))
	}
	s.first, s.cap = larger.UnsafePointer(), capacity
}

// zero clears the elements in a range, so that they keep no memory alive.
func (s *slice) zero(from, to int) {
	if from < to {
		reflect.SliceAt(s.element, unsafe.Pointer(s.at(from)), to-from).Clear()
	}
}

// release frees all elements.
func (s *slice) release() { s.first, s.len, s.cap = nil, 0, 0 }

// column returns the elements, or their first fields.
func (s *slice) column() keyhash.Column {
	return keyhash.Column{First: s.first, Stride: s.size, Len: s.len}
}

// fields returns one field of each record of a column.
func fields(records keyhash.Column, offset uintptr) keyhash.Column {
	if records.Len > 0 {
		records.First = unsafe.Add(records.First, offset)
	}
	return records
}

func recordAt(records keyhash.Column, i int) *untyped { return (*untyped)(records.At(i)) }
