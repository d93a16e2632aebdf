package rdd

import (
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/cache"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/executor/task"
)

// cached reads a partition from this executor's cache or another's, or else
// computes it and keeps it here.
func (n *node[T]) cached(t *executor.Task, partition int, storage task.Storage) iter.Seq[T] {
	return func(yield func(T) bool) {
		c, err := codec.For[T]()
		t.Check(err)
		dataset := t.Dataset(n.id)
		key := cache.Key{RDD: n.id, Version: dataset.Version, Partition: partition}
		holder, known := dataset.Holder(partition)
		// The driver forgets what an executor has cached when a fetch from it fails.
		remind := func() {
			if !known {
				t.Cache.Note(key, true)
			}
		}
		if kept, ok := t.Cache.Get(key).(*cachedRecords[T]); ok {
			remind()
			kept.each(t, &n.dataset, yield)
		} else if segment, err := t.Blocks.Open(key.Block(), 0); err == nil {
			defer segment.Close()
			remind()
			shuffle.Decode(t, c, cachedFrames(t, key, segment), &t.Metrics.InputRecords)(yield)
		} else if !known || holder.Executor == t.Identity.ID || !readRemote(t, c, key, holder, yield) {
			f := &cacheFiller[T]{task: t, key: key, storage: storage, codec: c}
			f.fill(n.uncached(t, partition), yield)
		}
	}
}

// readRemote reports false if the holder gives nothing. If it stops half way, it
// is too late to compute the partition instead, and the stage has to run again.
func readRemote[T any](t *executor.Task, c codec.Codec[T], key cache.Key, holder task.Location, yield func(T) bool) bool {
	block := key.Block()
	fetch := t.Blocks.Fetch(t, holder.Address, block.Group, []int64{block.Part}, 0)
	defer t.EndFetch(fetch)
	next := func() ([]byte, error) {
		frame, err := fetch.Next()
		if err != nil && !errors.Is(err, io.EOF) {
			t.CheckKilled()
			t.Misses = append(t.Misses, task.CacheMiss{RDD: key.RDD, Partition: key.Partition, Executor: holder.Executor})
		}
		return frame, err
	}
	frame, err := next()
	if err != nil {
		return errors.Is(err, io.EOF)
	}
	shuffle.Decode(t, c, func(yield func([]byte) bool) {
		for ; err == nil; frame, err = next() {
			if t.Metrics.InputBytes += int64(len(frame)); !yield(frame) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			t.Abort(&task.Failure{Kind: task.FetchFailed, Message: fmt.Sprintf("cannot fetch a cached partition from executor %d: %v", holder.Executor, err)})
		}
	}, &t.Metrics.InputRecords)(yield)
	return true
}

// cachedFrames drops a block that it cannot read, so that a retry computes it.
func cachedFrames(t *executor.Task, key cache.Key, segment *blocks.Segment) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		frame, err := segment.Next()
		for ; err == nil; frame, err = segment.Next() {
			if !yield(frame) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			t.Blocks.Remove(key.Block())
			t.Cache.Note(key, false)
			t.Check(err)
		}
	}
}

// cachedRecords is a partition in memory.
type cachedRecords[T any] struct {
	codec   codec.Codec[T]
	records shuffle.Vector[T]
}

func (r *cachedRecords[T]) each(t *executor.Task, d *dataset, yield func(T) bool) {
	if d.app.settings.CheckReadOnly && r.codec.Mutable() {
		r.eachWatched(t, d, yield)
		return
	}
	for i := range r.records.Len() {
		t.Poll()
		r.records.Prefetch(r.codec, i)
		if t.Metrics.InputRecords++; !yield(*r.records.At(i)) {
			return
		}
	}
}

func (r *cachedRecords[T]) eachWatched(t *executor.Task, d *dataset, yield func(T) bool) {
	what := "a cached record of " + d.name()
	for i, more := 0, true; more && i < r.records.Len(); i++ {
		t.Poll()
		t.Metrics.InputRecords++
		done := watch(t, r.records.At(i), what)
		more = yield(*r.records.At(i))
		done()
	}
}

// Frames implements cache.Records.
func (r *cachedRecords[T]) Frames() blocks.Frames {
	return &recordFrames[T]{codec: r.codec, count: r.records.Len(), at: r.records.At}
}
