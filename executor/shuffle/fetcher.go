package shuffle

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// maxFetches bounds the other nodes that send to one reducer at a time, and so the
// memory of what they send ahead.
const maxFetches = 8

// Frames returns a partition's encoded records, in map order. It ignores the range of bytes in the partition's task.Slice.
func Frames(t *executor.Task, id task.ShuffleID, partition int) iter.Seq[[]byte] {
	input, slice := t.Input(id), t.Slice(id, partition)
	return func(yield func([]byte) bool) {
		if slice.FromReducer == slice.ToReducer {
			return
		}
		f := fetcher{task: t, input: input, partition: partition, slice: slice, early: reorderBuffer{task: t, maps: len(input.Maps)}}
		defer f.close()
		f.findMaps()
		f.openAll()
		for i := slice.FromMap; i < slice.ToMap; i++ {
			if !f.readMap(i, yield) {
				return
			}
		}
	}
}

// fetcher reads one reducer's input, with one request to each holder.
//
// Map order needs all holders at once, but only maxFetches may send at a time. So the fetcher
// first copies the frames of all other holders into a reorderBuffer. The frames of the last
// maxFetches holders, and the node's own frames, are read only when their turn comes.
type fetcher struct {
	task      *executor.Task
	input     task.ShuffleInput
	partition int
	slice     task.Slice
	// sources is indexed like input.Holders.
	sources []source
	early   reorderBuffer
}

// source is one holder's part of the input.
type source struct {
	maps []int
	// fetch is nil before the holder is asked, and once its frames are in the reorderBuffer.
	fetch *blocks.Fetch
}

func (f *fetcher) findMaps() {
	f.sources = make([]source, len(f.input.Holders))
	for i := f.slice.FromMap; i < f.slice.ToMap; i++ {
		output := f.input.Maps[i]
		if output.Holder == task.Missing {
			fetchFailed(f.task, f.input, i, errors.New("it was lost"))
		}
		f.sources[output.Holder].maps = append(f.sources[output.Holder].maps, i)
	}
}

// openAll asks every holder. Each reducer starts at another holder, or the reducers of a stage
// would all wait for the same few.
func (f *fetcher) openAll() {
	var sending []int
	for i := range f.sources {
		holder := (f.partition + i) % len(f.sources)
		if len(f.sources[holder].maps) == 0 {
			continue
		}
		if f.input.Holders[holder].Address != f.task.Blocks.Address() {
			if len(sending) == maxFetches {
				f.buffer(&f.sources[sending[0]])
				sending = slices.Delete(sending, 0, 1)
			}
			sending = append(sending, holder)
		}
		f.open(holder)
	}
}

func (f *fetcher) open(holder int) {
	s := &f.sources[holder]
	parts := make([]int64, len(s.maps))
	for j, i := range s.maps {
		parts[j] = int64(f.input.Maps[i].Task)
	}
	for from, to := f.slice.FromReducer, f.slice.ToReducer; from < to; {
		s.fetch, from = f.task.Blocks.FetchRange(f.task, f.input.Holders[holder].Address, Blocks(f.input.Shuffle), parts, from, to)
		if err := s.fetch.Err(); err != nil {
			fetchFailed(f.task, f.input, s.maps[0], err)
		}
		if from < to { // the holder gives one reducer at a time
			f.buffer(s)
		}
	}
}

// buffer moves all of a source's frames into the reorderBuffer, and ends its fetch.
func (f *fetcher) buffer(s *source) {
	for _, i := range s.maps {
		f.receive(s.fetch, i, func(frame []byte) bool {
			f.task.CheckKilled()
			f.early.add(i, frame)
			return true
		})
	}
	f.task.EndFetch(s.fetch)
	s.fetch = nil
}

func (f *fetcher) readMap(i int, yield func([]byte) bool) bool {
	fetch := f.sources[f.input.Maps[i].Holder].fetch
	return f.early.take(i, yield) && (fetch == nil || f.receive(fetch, i, yield))
}

// receive yields the frames of map i, which must be the next block of the fetch.
func (f *fetcher) receive(fetch *blocks.Fetch, i int, yield func([]byte) bool) bool {
	for {
		frame, err := fetch.Next()
		if errors.Is(err, io.EOF) {
			return true
		} else if err != nil {
			fetchFailed(f.task, f.input, i, err)
		}
		if f.task.Metrics.ShuffleReadBytes += int64(len(frame)); !yield(frame) {
			return false
		}
	}
}

func (f *fetcher) close() {
	for _, s := range f.sources {
		if s.fetch != nil {
			f.task.EndFetch(s.fetch)
		}
	}
	f.early.close()
}

func fetchFailed(t *executor.Task, input task.ShuffleInput, i int, cause error) {
	t.CheckKilled()
	output := input.Maps[i]
	fetch := &task.FetchFailure{Shuffle: input.Shuffle, Map: i, Task: output.Task, Refused: errors.Is(cause, rpcenv.ErrRefused)}
	what := fmt.Sprintf("the output of map %d of shuffle %d", i, input.Shuffle)
	if output.Holder != task.Missing {
		fetch.Holder = &input.Holders[output.Holder]
		if what += " from "; fetch.Holder.Store != "" {
			what += "the store of "
		}
		what += fmt.Sprintf("executor %d", fetch.Holder.Executor)
		if fetch.Holder.Address != "" {
			what += " at " + fetch.Holder.Address
		}
	}
	t.Abort(&task.Failure{Kind: task.FetchFailed, Message: fmt.Sprintf("cannot fetch %s: %v", what, cause), Fetch: fetch, Unreachable: errors.Is(cause, blocks.ErrUnreachable)})
}
