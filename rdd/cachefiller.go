package rdd

import (
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/cache"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/executor/task"
)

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
