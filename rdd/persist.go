package rdd

import (
	"fmt"

	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/steps"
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

// Cache is Persist(MemoryOnly).
//
//go:noinline
func (r RDD[T]) Cache() RDD[T] { return RDD[T]{h: persist("Cache", r.h, MemoryOnly)} }

// Persist has executors keep the partitions of r as later actions compute them,
// and returns r. Later tasks go to where their partition is, and share its
// records, which are therefore read-only. It works outside definitions too.
//
//go:noinline
func (r RDD[T]) Persist(level StorageLevel) RDD[T] { return RDD[T]{h: persist("Persist", r.h, level)} }

func persist(op string, h handle, level StorageLevel) handle {
	if h.IsZero() {
		return h
	}
	storage := task.Storage{Memory: level == MemoryOnly || level == MemoryAndDisk, Disk: level == DiskOnly || level == MemoryAndDisk}
	_, err := h.Dataset().Type.Codec()
	if storage == (task.Storage{}) {
		err = fmt.Errorf("%d is not a storage level", level)
	}
	if err != nil {
		return replay.Failed(fmt.Errorf("%s at %s: %w", op, callsite.Caller(), err))
	}
	h.Dataset().Persist(storage)
	return h
}

// Unpersist drops what Persist has kept, and returns r. It is not needed for an
// RDD that the program can no longer reach.
//
//go:noinline
func (r RDD[T]) Unpersist() RDD[T] { return RDD[T]{h: unpersist(r.h)} }

//go:noinline
func unpersist(h handle) handle {
	h.Dataset().Persist(task.Storage{})
	return h
}

// Checkpoint returns an RDD with the records and the partitioner of r, and with
// no past. The first action that needs it saves r to a new folder in dir, a shared
// folder or a bucket's URL, and it is read from there ever after.
// A loop that goes on from the result lets go of its earlier rounds.
//
// It works outside definitions too. The folder is removed when the program can no
// longer reach the result, or the Context stops.
//
//go:noinline
func (r RDD[T]) Checkpoint(dir string) RDD[T] { return RDD[T]{h: steps.Checkpoint(r.h, dir)} }
