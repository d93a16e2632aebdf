package caching

import (
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/cache"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/records"
)

// filler keeps copies of a partition's records as they stream by. It starts in memory.
// When memory runs out, it moves to disk if the storage level allows, and otherwise gives up.
type filler struct {
	task       *executor.Task
	key        cache.Key
	storage    task.Storage
	recordType *records.Type
	codec      records.Codec

	// At most one of memory and disk is set.
	memory   *inMemory
	arena    codec.Arena
	reserved int64
	disk     *shuffle.Writer[codec.Untyped]
}

func (f *filler) fill(compute func(records.Consumer), yield records.Yield) {
	t := f.task
	defer func() { t.Cache.Release(f.reserved) }()
	if f.memory = (&inMemory{f.codec, shuffle.NewUntypedVector(f.recordType.Reflect)}); !f.storage.Memory {
		f.leaveMemory()
	}
	// A marshaler may write to its receiver, and the record is still to go to the next step.
	isWhole, copied := true, f.recordType.New()
	compute(records.ByAddress(func(record records.Pointer) bool {
		if f.memory != nil {
			f.keep(record)
		} else if f.disk != nil && f.codec.Canonical() {
			f.disk.Write(0, record)
		} else if f.disk != nil {
			f.recordType.Assign(copied, record)
			f.disk.Write(0, copied)
		}
		isWhole = yield(record)
		return isWhole
	}))
	switch t.CheckFailed(); {
	case !isWhole:
	case f.memory != nil:
		t.Cache.Put(f.key, f.memory, f.reserved, f.storage.Disk)
		f.reserved = 0
	case f.disk != nil:
		f.disk.Commit()
		t.Cache.Note(f.key, true)
	}
}

func (f *filler) keep(record records.Pointer) {
	kept := f.memory.records.Add()
	f.recordType.Assign(kept, record)
	if f.codec.Clone(&f.arena, kept); f.arena.Err != nil {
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

func (f *filler) leaveMemory() {
	if f.storage.Disk {
		f.disk = shuffle.NewWriter(f.task, f.codec, f.key.Block(), 1)
		for i := range f.memory.records.Len() {
			f.disk.Write(0, f.memory.records.At(i))
		}
	}
	f.task.Cache.Release(f.reserved)
	f.memory, f.arena, f.reserved = nil, codec.Arena{}, 0
}
