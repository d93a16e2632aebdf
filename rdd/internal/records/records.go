// Package records is where typed and untyped code meet.
//
// Go compiles generic code again for each record type in each program. So only the loops that
// call a user's function take records by value. Everything else, such as caching, shuffling and
// saving, takes them by address, and is compiled once with the engine. An adapter is added only
// where a step of one kind feeds a [Consumer] that takes only the other kind.
package records

import (
	"unsafe"

	"github.com/vonk/vonk/executor/codec"
)

// Pointer is the address of a record. When it is passed to a Yield, the record is read-only,
// and the address is valid only until that call returns.
type Pointer = *codec.Untyped

// PointerTo erases the type of an address.
func PointerTo[T any](record *T) Pointer { return Pointer(unsafe.Pointer(record)) }

// Yield takes a record, and reports whether it wants more.
type Yield = func(Pointer) bool

// Consumer takes the records of a partition by address, by value, or in whichever way suits the producer.
type Consumer struct {
	byAddress Yield
	// byValue is a func(T) bool, for the dataset's record type T.
	byValue any
}

// ByAddress returns a consumer for untyped code.
func ByAddress(yield Yield) Consumer { return Consumer{byAddress: yield} }

// ByValue returns a consumer for typed code.
func ByValue[T any](yield func(T) bool) Consumer { return Consumer{byValue: yield} }

// Either returns a consumer that needs no adapter. Both functions must do the same.
func Either[T any](byValue func(T) bool, byAddress Yield) Consumer {
	return Consumer{byAddress, byValue}
}

// Typed returns the function through which typed code feeds a consumer.
//
//go:noinline
func Typed[T any](c Consumer) func(T) bool {
	if c.byValue != nil {
		return c.byValue.(func(T) bool)
	}
	yield, copied := c.byAddress, new(T)
	return func(record T) bool {
		*copied = record
		return yield(Pointer(unsafe.Pointer(copied)))
	}
}

// Untyped returns the function through which untyped code feeds a consumer.
func (t *Type) Untyped(c Consumer) Yield {
	if c.byAddress != nil {
		return c.byAddress
	}
	return t.dereferencing(c)
}
