// Package readonly has the checks of the setting debug.checkReadOnly, which fail a task that changes
// a value that it shares with other tasks: a cached record, or a broadcast.
package readonly

import (
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/records"
)

// maxWatchedClosely is the size of the largest value that is checked between
// steps, and not only at the end of the task.
const maxWatchedClosely = 1 << 10

// InStep calls produce, and keeps the task's checks told whether the named step or its
// consumer is running. So a failure can name the step that made the change.
func InStep(t *executor.Task, step string, yield records.Yield, produce func(records.Consumer)) {
	consumingStep := t.ReadOnly.Enter(t, step)
	produce(records.ByAddress(func(record records.Pointer) bool {
		t.ReadOnly.Enter(t, consumingStep)
		more := yield(record)
		t.ReadOnly.Enter(t, step)
		return more
	}))
	t.ReadOnly.Enter(t, consumingStep)
}

// Watch fails the task if a shared value changes. Until done is called, the failure
// can name the step that changed the value.
func Watch(t *executor.Task, c records.Codec, value records.Pointer, what string) (done func()) {
	if !c.Canonical() {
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
	if t.ReadOnly.WatchFinally(uintptr(unsafe.Pointer(value)), watched); len(original) > maxWatchedClosely {
		return func() {}
	}
	return t.ReadOnly.WatchClosely(watched)
}
