package rdd

import (
	"iter"
	"reflect"

	"github.com/zeebo/xxh3"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
)

// maxWatchedClosely is the size of the largest value that is checked between
// steps, and not only at the end of the task.
const maxWatchedClosely = 1 << 10

// named tells the task's checks which step is running, as records pass through.
func named[T any](t *executor.Task, step string, records iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		consumer := t.ReadOnly.Enter(t, step)
		records(func(record T) bool {
			t.ReadOnly.Enter(t, consumer)
			more := yield(record)
			t.ReadOnly.Enter(t, step)
			return more
		})
		t.ReadOnly.Enter(t, consumer)
	}
}

// watch fails the task if a shared value changes. Until done is called, the step
// that does it is known exactly.
func watch[T any](t *executor.Task, value *T, what string) (done func()) {
	c, err := codec.For[T]()
	if t.Check(err); !c.Canonical() {
		return func() {}
	}
	encode := func() []byte {
		var w codec.Writer
		c.Encode(&w, value)
		return w.Buf
	}
	original := encode()
	sum := xxh3.Hash(original)
	watched := executor.Watched{What: what, Intact: func() bool { return xxh3.Hash(encode()) == sum }}
	if t.ReadOnly.WatchFinally(reflect.ValueOf(value).Pointer(), watched); len(original) > maxWatchedClosely {
		return func() {}
	}
	return t.ReadOnly.WatchClosely(watched)
}
