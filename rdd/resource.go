package rdd

import (
	"errors"
	"unsafe"

	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/resources"
)

// Resource is a value that cannot be sent between processes, such as an HTTP client
// or a pool of connections. All tasks of a process share the value, so it must be
// safe for concurrent use. Make a resource in a definition. To share the resource
// with other definitions, return it and pass it to them as an argument.
type Resource[T any] struct {
	_ [0]*T // keeps a Resource from being converted to one of another type
	r *replay.Resource
}

// NewResource returns a resource. Each process calls open at its first Get. It calls
// close when the program can no longer reach the resource, or when the context stops.
// The function close may be nil, and an error from close is only logged.
func NewResource[T any](sc *Context, open func() (T, error), close func(T) error) Resource[T] { //nolint:revive // close is the plainest name
	return Resource[T]{r: sc.replay.NewResource(open != nil, func() (resources.Opened, error) {
		value, err := open()
		opened := resources.Opened{Value: records.PointerTo(&value)}
		if close != nil {
			opened.Close = func() error { return close(value) }
		}
		return opened, err
	})}
}

// Get returns this process's value. If open fails, Get returns that error, and the
// next Get tries again. It is safe for concurrent use.
func (r Resource[T]) Get(tc *TaskContext) (value T, _ error) {
	opened, err := tc.resource(r.r)
	if err != nil {
		return value, err
	}
	return *(*T)(unsafe.Pointer(opened)), nil
}

var errZeroResource = Permanent(errors.New("the Resource is a zero value: make it in a definition, or pass it to one through its arguments, and not through a variable"))

//go:noinline
func (tc *TaskContext) resource(r *replay.Resource) (records.Pointer, error) {
	if r == nil {
		return nil, errZeroResource
	}
	return r.Get(tc, tc.step.Task)
}

func (r *Resource[T]) argument() replay.Argument { return replay.ResourceArgument(&r.r) }
