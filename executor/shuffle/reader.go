package shuffle

import (
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

// maxFetches bounds the holders that send to one reducer at a time, and so the
// memory of what they send ahead.
const maxFetches = 8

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
	decoder := new(codec.Reader)
	frames(func(frame []byte) bool {
		t.Buffered += int64(len(frame))
		for decoder.Reset(frame); decoder.More(); {
			before := decoder.Allocated
			if c.Decode(decoder, record); decoder.Err != nil {
				t.Check(executor.Hopeless(decoder.Err))
			}
			t.Buffered += int64(decoder.Allocated - before)
			*count++
			if t.Poll(); !yield(record) {
				return false
			}
		}
		return true
	})
}

// Frames returns a reducer's encoded records, in map order.
func Frames(t *executor.Task, id task.ShuffleID, partition int) iter.Seq[[]byte] {
	input := t.Input(id)
	return func(yield func([]byte) bool) {
		for i, output := range input.Maps {
			if output.Holder == task.Missing {
				fetchFailed(t, input, i, errors.New("it was lost"))
			}
		}
		for from := 0; from < len(input.Maps); {
			w := window{task: t, input: input, from: from}
			if !w.read(partition, yield) {
				return
			}
			from = w.to
		}
	}
}

// window is a run of consecutive maps that are fetched together, with one
// request to each of their holders.
type window struct {
	task     *executor.Task
	input    task.ShuffleInput
	from, to int
}

func (w *window) read(partition int, yield func([]byte) bool) bool {
	parts := map[int][]int64{}
	for w.to = w.from; w.to < min(len(w.input.Maps), w.from+blocks.MaxParts); w.to++ {
		output := w.input.Maps[w.to]
		if parts[output.Holder] == nil && len(parts) == maxFetches {
			break
		}
		parts[output.Holder] = append(parts[output.Holder], int64(output.Task))
	}

	fetches := map[int]*blocks.Fetch{}
	for i := w.from; i < w.to; i++ {
		if holder := w.input.Maps[i].Holder; fetches[holder] == nil {
			f := w.task.Blocks.Fetch(w.task, w.input.Holders[holder].Address, Blocks(w.input.Shuffle), parts[holder], partition)
			defer w.task.EndFetch(f)
			if fetches[holder] = f; f.Err() != nil {
				fetchFailed(w.task, w.input, i, f.Err())
			}
		}
	}
	for i := w.from; i < w.to; i++ {
		if !w.readMap(i, fetches[w.input.Maps[i].Holder], yield) {
			return false
		}
	}
	return true
}

func (w *window) readMap(i int, f *blocks.Fetch, yield func([]byte) bool) bool {
	for {
		frame, err := f.Next()
		if errors.Is(err, io.EOF) {
			return true
		} else if err != nil {
			fetchFailed(w.task, w.input, i, err)
		}
		if w.task.Metrics.ShuffleReadBytes += int64(len(frame)); !yield(frame) {
			return false
		}
	}
}

func fetchFailed(t *executor.Task, input task.ShuffleInput, i int, cause error) {
	t.CheckKilled()
	output := input.Maps[i]
	fetch := &task.FetchFailure{Shuffle: input.Shuffle, Map: i, Task: output.Task}
	what := fmt.Sprintf("the output of map %d of shuffle %d", i, input.Shuffle)
	if output.Holder != task.Missing {
		fetch.Holder = &input.Holders[output.Holder]
		what += fmt.Sprintf(" from executor %d", fetch.Holder.Executor)
		if fetch.Holder.Address != "" {
			what += " at " + fetch.Holder.Address
		}
	}
	t.Abort(&task.Failure{Kind: task.FetchFailed, Message: fmt.Sprintf("cannot fetch %s: %v", what, cause), Fetch: fetch})
}
