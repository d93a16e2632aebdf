package rdd

import (
	"fmt"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

// StorageLevel says where a persisted RDD is kept.
type StorageLevel int

// The storage levels.
const (
	// MemoryOnly computes again what does not fit.
	MemoryOnly StorageLevel = iota + 1
	// DiskOnly keeps partitions encoded, in each executor's scratch folder.
	DiskOnly
	// MemoryAndDisk moves to disk what does not fit.
	MemoryAndDisk
)

func (l StorageLevel) storage() task.Storage {
	return task.Storage{Memory: l == MemoryOnly || l == MemoryAndDisk, Disk: l == DiskOnly || l == MemoryAndDisk}
}

// Cache is Persist(MemoryOnly).
func (r RDD[T]) Cache() RDD[T] { return r.persist("Cache", MemoryOnly) }

// Persist has executors keep the partitions of r as later actions compute them,
// and returns r. Later tasks go to where their partition is, and share its
// records, which are therefore read-only. It works outside definitions too.
func (r RDD[T]) Persist(level StorageLevel) RDD[T] { return r.persist("Persist", level) }

func (r RDD[T]) persist(op string, level StorageLevel) RDD[T] {
	if r.node == nil {
		return r
	}
	_, err := codec.For[T]()
	if level.storage() == (task.Storage{}) {
		err = fmt.Errorf("%d is not a storage level", level)
	}
	if err != nil {
		return failed[T](fmt.Errorf("%s at %s: %w", op, callsite.Caller(), err))
	}
	r.node.store(level)
	return r
}

// Unpersist drops what Persist has kept, and returns r. It is not needed for an
// RDD that the program can no longer reach.
func (r RDD[T]) Unpersist() RDD[T] {
	if r.node != nil {
		r.node.store(0)
	}
	return r
}

// store does nothing in an executor's copy: each stage's plan has the level.
func (d *dataset) store(level StorageLevel) {
	if d.app.onDriver() {
		d.own()
		d.storage.Store(int32(level))
		d.app.tellScheduler(dagscheduler.StorageChanged{RDD: d.id, Storage: level.storage()})
	}
}
