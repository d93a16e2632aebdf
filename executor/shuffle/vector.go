package shuffle

import (
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/prefetch"
)

const (
	chunkBits = 9
	chunkLen  = 1 << chunkBits
)

// UntypedVector is a list that grows in chunks, so it never needs twice its size.
type UntypedVector struct {
	element  reflect.Type
	size     uintptr
	chunks   []unsafe.Pointer
	len, cap int
}

// NewUntypedVector returns an empty vector.
func NewUntypedVector(element reflect.Type) UntypedVector {
	return UntypedVector{element: element, size: element.Size()}
}

// Len returns the number of elements.
func (v *UntypedVector) Len() int { return v.len }

// Size returns the bytes of the elements, without what they point to.
func (v *UntypedVector) Size() int64 { return int64(v.len) * int64(v.size) }

// At returns the address of an element, which is valid until the next Add.
func (v *UntypedVector) At(i int) *codec.Untyped {
	return (*untyped)(unsafe.Add(v.chunks[i>>chunkBits], uintptr(i&(chunkLen-1))*v.size))
}

// Add appends a zero element and returns its address.
func (v *UntypedVector) Add() *codec.Untyped {
	if v.len == v.cap {
		v.grow()
	}
	v.len++
	return v.At(v.len - 1)
}

func (v *UntypedVector) grow() {
	if v.len >= chunkLen {
		v.chunks, v.cap = append(v.chunks, newSlice(v.element, chunkLen).first), v.cap+chunkLen
		return
	}
	// The first chunk starts small and grows, for the sake of tiny partitions.
	first := slice{element: v.element, size: v.size, len: v.len, cap: v.cap}
	if v.len > 0 {
		first.first = v.chunks[0]
	}
	first.extend(1)
	v.chunks, v.cap = append(v.chunks[:0], first.first), first.cap
}

// prefetchedElements divides chunkLen, so such a run of elements lies in one chunk.
const prefetchedElements = 64

// Prefetch is for a loop that reads the elements in order, and calls Prefetch before each. The
// processor's own prefetching loses track of such a loop if its body reads other memory at random.
func (v *UntypedVector) Prefetch(c codec.Codec[codec.Untyped], i int) {
	if i%prefetchedElements == 0 {
		v.prefetchFrom(c, i)
	}
}

// prefetchFrom prefetches what one run of elements points to, and the run after that.
func (v *UntypedVector) prefetchFrom(c codec.Codec[untyped], from int) {
	if !c.Flat() {
		var wanted [2 * prefetchedElements]uintptr
		n := min(prefetchedElements, v.len-from)
		for i := range n {
			wanted[2*i], wanted[2*i+1] = c.Body(v.At(from + i))
		}
		prefetch.All(wanted[:2*n])
	}
	if next := from + prefetchedElements; next < v.len {
		prefetch.Range(unsafe.Pointer(v.At(next)), v.size*uintptr(min(prefetchedElements, v.len-next)))
	}
}

// Vector is an UntypedVector of T. The zero value is empty.
type Vector[T any] struct{ elements UntypedVector }

// Len returns the number of elements.
func (v *Vector[T]) Len() int { return v.elements.Len() }

// Size returns the bytes of the elements, without what they point to.
func (v *Vector[T]) Size() int64 { return v.elements.Size() }

// At returns the address of an element, which is valid until the next Add.
func (v *Vector[T]) At(i int) *T {
	if uint(i) >= uint(v.elements.cap) {
		panic("shuffle.Vector: index out of range")
	}
	return (*T)(unsafe.Pointer(v.elements.At(i)))
}

// Add appends an element and returns its address.
func (v *Vector[T]) Add(element T) *T {
	if v.elements.element == nil {
		v.elements = NewUntypedVector(reflect.TypeFor[T]())
	}
	added := (*T)(unsafe.Pointer(v.elements.Add()))
	*added = element
	return added
}
