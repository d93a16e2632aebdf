package rdd

import (
	"errors"
	"io"
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/cache"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/executor/task"
)

// cached reads a partition from the cache, or computes it and keeps it there.
func (n *node[T]) cached(t *executor.Task, partition int, storage task.Storage) iter.Seq[T] {
	return func(yield func(T) bool) {
		c, err := codec.For[T]()
		t.Check(err)
		key := cache.Key{RDD: n.id, Partition: partition}
		if kept, ok := t.Cache.Get(key).(*cachedRecords[T]); ok {
			kept.each(t, &n.dataset, yield)
		} else if segment, err := t.Blocks.Open(key.Block(), 0); err == nil {
			defer segment.Close()
			shuffle.Decode(t, c, cachedFrames(t, key, segment), &t.Metrics.InputRecords)(yield)
		} else {
			f := &cacheFiller[T]{task: t, key: key, storage: storage, codec: c}
			f.fill(n.uncached(t, partition), yield)
		}
	}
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
		t.CheckKilled()
		if t.Metrics.InputRecords++; !yield(*r.records.At(i)) {
			return
		}
	}
}

func (r *cachedRecords[T]) eachWatched(t *executor.Task, d *dataset, yield func(T) bool) {
	what := "a cached record of " + d.name()
	for i, more := 0, true; more && i < r.records.Len(); i++ {
		t.CheckKilled()
		t.Metrics.InputRecords++
		done := watch(t, r.records.At(i), what)
		more = yield(*r.records.At(i))
		done()
	}
}

// Encode implements cache.Records.
func (r *cachedRecords[T]) Encode(block *blocks.Writer) error {
	return appendRecords(block, 0, r.codec, r.records.Len(), r.records.At)
}

// cacheFiller keeps copies of a partition's records as they stream by. It starts
// in memory, and goes on to disk or gives up when that runs out.
type cacheFiller[T any] struct {
	task    *executor.Task
	key     cache.Key
	storage task.Storage
	codec   codec.Codec[T]

	memory   *cachedRecords[T]
	arena    codec.Arena
	reserved int64
	disk     *shuffle.Writer[T]
}

func (f *cacheFiller[T]) fill(records iter.Seq[T], yield func(T) bool) {
	t := f.task
	defer func() { t.Cache.Release(f.reserved) }()
	if f.memory = (&cachedRecords[T]{codec: f.codec}); !f.storage.Memory {
		f.leaveMemory()
	}
	slot, whole := new(T), true
	records(func(record T) bool {
		if f.memory != nil {
			f.keep(record)
		} else if *slot = record; f.disk != nil {
			f.disk.Write(0, slot)
		}
		whole = yield(record)
		return whole
	})
	switch t.CheckFailed(); {
	case !whole:
	case f.memory != nil:
		t.Cache.Put(f.key, f.memory, f.reserved, f.storage.Disk)
		f.reserved = 0
	case f.disk != nil:
		f.disk.Commit()
		t.Cache.Note(f.key, true)
	}
}

func (f *cacheFiller[T]) keep(record T) {
	if f.codec.Clone(&f.arena, f.memory.records.Add(record)); f.arena.Err != nil {
		f.task.Check(executor.Hopeless(f.arena.Err))
	}
	size := f.memory.records.Size() + int64(f.arena.Size())
	if size <= f.reserved {
		return
	}
	if more := size + size/16 - f.reserved; f.task.Cache.Reserve(f.key.RDD, more) {
		f.reserved += more
	} else {
		f.leaveMemory()
	}
}

func (f *cacheFiller[T]) leaveMemory() {
	if f.storage.Disk {
		f.disk = shuffle.NewWriter(f.task, f.codec, f.key.Block(), 1)
		for i := range f.memory.records.Len() {
			f.disk.Write(0, f.memory.records.At(i))
		}
	}
	f.task.Cache.Release(f.reserved)
	f.memory, f.arena, f.reserved = nil, codec.Arena{}, 0
}
