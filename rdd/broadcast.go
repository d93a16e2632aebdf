package rdd

import (
	"unsafe"

	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
)

// Broadcast is a read-only value that each executor fetches once, from the driver
// or from other executors. Make it in a definition, or pass it to one.
type Broadcast[T any] struct {
	_ [0]*T // keeps a Broadcast from being converted to one of another type
	b *lineage.Broadcast
}

// NewBroadcast copies value, which must be of a type that records can be.
// Executors always get the driver's copy. An error goes to Fail.
func NewBroadcast[T any](sc *Context, value T) Broadcast[T] {
	return Broadcast[T]{b: sc.replay.NewBroadcast(records.TypeOf[T](), records.PointerTo(&value))}
}

// Value returns the value. All tasks of an executor share it, so do not change it.
func (b Broadcast[T]) Value() T {
	if b.b == nil {
		panic("the Broadcast is a zero value: it must reach a definition through its arguments, and not through a variable")
	}
	return *(*T)(unsafe.Pointer(b.b.Value()))
}

func (b *Broadcast[T]) argument() replay.Argument {
	return replay.BroadcastArgument(&b.b, records.TypeOf[T]())
}
