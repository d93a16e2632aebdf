package shuffle

import (
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
)

// Input is records for an operator that holds on to them.
type Input[T any] struct {
	Records iter.Seq[T]
	// Fresh says that the records come straight from a block. Then no other code has them,
	// and they fill the buffers that they keep alive, so they need no copy.
	Fresh bool
}

// retainer makes an Input's values safe to hold, and measures the memory that they point to.
type retainer struct {
	task  *executor.Task
	codec codec.Codec[untyped]
	fresh bool
	// bufferedAtStart is the task's Buffered from when the retainer held nothing.
	bufferedAtStart int64
	arena           codec.Arena
}

func newRetainer(t *executor.Task, c codec.Codec[untyped], fresh bool) *retainer {
	return &retainer{task: t, codec: c, fresh: fresh, bufferedAtStart: t.Buffered}
}

func (r *retainer) retain(value *untyped) {
	if !r.fresh {
		if r.codec.Clone(&r.arena, value); r.arena.Err != nil {
			r.task.Check(executor.Hopeless(r.arena.Err))
		}
	}
}

func (r *retainer) size() int64 {
	if r.fresh && !r.codec.Flat() {
		return r.task.Buffered - r.bufferedAtStart
	}
	return int64(r.arena.Size())
}
