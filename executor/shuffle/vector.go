package shuffle

import (
	"iter"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
)

const chunkBits = 9

// Vector is a list that grows in chunks, so it never needs twice its size.
type Vector[T any] struct {
	chunks [][]T
	len    int
}

// Len returns the number of elements.
func (v *Vector[T]) Len() int { return v.len }

// At returns the place of an element, which is good until the next Add.
func (v *Vector[T]) At(i int) *T { return &v.chunks[i>>chunkBits][i&(1<<chunkBits-1)] }

// Add appends an element and returns its place.
func (v *Vector[T]) Add(element T) *T {
	last := v.len >> chunkBits
	if last == len(v.chunks) {
		// The first chunk grows by itself, for the sake of tiny partitions.
		v.chunks = append(v.chunks, make([]T, 0, min(v.len, 1<<chunkBits)))
	}
	v.chunks[last] = append(v.chunks[last], element)
	v.len++
	return v.At(v.len - 1)
}

// Size returns the bytes of the elements, without what they point to.
func (v *Vector[T]) Size() int64 {
	var element T
	return int64(v.len) * int64(unsafe.Sizeof(element))
}

// Input is records for an operator that holds on to them.
type Input[T any] struct {
	Records iter.Seq[T]
	// Fresh says that they come straight from a block. Then nobody else has them
	// and they fill the buffers that they keep alive, so they need no copy.
	Fresh bool
}

// keeper makes an Input's values safe to hold, and knows what they point to.
type keeper[V any] struct {
	task  *executor.Task
	codec codec.Codec[V]
	fresh bool
	// buffered is the task's count from when the keeper held nothing.
	buffered int64
	arena    codec.Arena
}

func newKeeper[V any](t *executor.Task, c codec.Codec[V], fresh bool) *keeper[V] {
	return &keeper[V]{task: t, codec: c, fresh: fresh, buffered: t.Buffered}
}

func (k *keeper[V]) keep(v *V) {
	if !k.fresh {
		if k.codec.Clone(&k.arena, v); k.arena.Err != nil {
			k.task.Check(executor.Hopeless(k.arena.Err))
		}
	}
}

func (k *keeper[V]) size() int64 {
	if k.fresh && !k.codec.Flat() {
		return k.task.Buffered - k.buffered
	}
	return int64(k.arena.Size())
}
