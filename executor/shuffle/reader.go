package shuffle

import (
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

// Read returns a reducer's records, in map order.
func Read[T any](t *executor.Task, c codec.Codec[T], id task.ShuffleID, partition int) iter.Seq[T] {
	return Decode(t, c, Frames(t, id, partition), &t.Metrics.ShuffleReadRecords)
}

// Decode returns the records in frames, and adds their number to count.
func Decode[T any](t *executor.Task, c codec.Codec[T], frames iter.Seq[[]byte], count *int64) iter.Seq[T] {
	return func(yield func(T) bool) {
		DecodeUntyped(t, codec.Codec[untyped](c), frames, count, erase(new(T)), byValue(yield))
	}
}

// DecodeUntyped is Decode for a type that is known only at run time. It decodes each
// record into the same variable, and yields that variable's address.
func DecodeUntyped(t *executor.Task, c codec.Codec[codec.Untyped], frames iter.Seq[[]byte], count *int64, record *codec.Untyped, yield func(*codec.Untyped) bool) {
	decodeInto(t, c, frames, count, &record, yield)
}

// decodeInto decodes each record to where next points, which yield may change.
func decodeInto(t *executor.Task, c codec.Codec[untyped], frames iter.Seq[[]byte], count *int64, next **untyped, yield func(*untyped) bool) {
	decoder := new(codec.Reader)
	frames(func(frame []byte) bool {
		t.Buffered += int64(len(frame))
		for decoder.Reset(frame); decoder.More(); {
			record, before := *next, decoder.Allocated
			if c.Decode(decoder, record); decoder.Err != nil {
				t.Check(executor.Hopeless(decoder.Err))
			}
			if t.Buffered += int64(decoder.Allocated - before); !decoder.More() {
				decoder.Reset(nil) // the frame of a large record can go, unless the record points into it
			}
			*count++
			if t.Poll(); !yield(record) {
				return false
			}
		}
		return true
	})
}
