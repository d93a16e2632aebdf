package shuffle

import (
	"iter"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/prefetch"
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
	chunk, i := v.len>>chunkBits, v.len&(1<<chunkBits-1)
	if chunk == len(v.chunks) || i == len(v.chunks[chunk]) {
		v.grow()
	}
	v.len++
	place := &v.chunks[chunk][i]
	*place = element
	return place
}

func (v *Vector[T]) grow() {
	if v.len >= 1<<chunkBits {
		v.chunks = append(v.chunks, make([]T, 1<<chunkBits))
		return
	}
	// The first chunk doubles, for the sake of tiny partitions.
	first := make([]T, max(2*v.len, 1))
	if v.len > 0 {
		copy(first, v.chunks[0])
	}
	v.chunks = append(v.chunks[:0], first)
}

// Prefetch is for a loop that reads the elements in order, and calls it before each. The
// processor's own prefetching loses track of such a loop if each step reads at random.
func (v *Vector[T]) Prefetch(c codec.Codec[T], i int) {
	if i%prefetchedElements == 0 {
		v.prefetchFrom(c, i)
	}
}

const prefetchedElements = 64

// prefetchFrom asks for what the next elements point to, and for the elements after those.
func (v *Vector[T]) prefetchFrom(c codec.Codec[T], from int) {
	if !c.Flat() {
		var wanted [2 * prefetchedElements]uintptr
		n := min(prefetchedElements, v.len-from)
		for i, some := 0, unsafe.Slice(v.At(from), n); i < n; i++ {
			wanted[2*i], wanted[2*i+1] = c.Body(&some[i])
		}
		prefetch.All(wanted[:2*n])
	}
	if next := from + prefetchedElements; next < v.len {
		prefetch.Range(unsafe.Pointer(v.At(next)), unsafe.Sizeof(*v.At(next))*uintptr(min(prefetchedElements, v.len-next)))
	}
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
