package rdd

import (
	"iter"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/records"
)

// copier returns a function that makes a record safe to keep or change, even if the record
// comes from the cache or a broadcast. It returns nil if a T cannot be changed, and so needs no copy.
//
//go:noinline
func copier[T any](t *executor.Task) func(T) T {
	copyOf := records.TypeOf[T]().Copier(t)
	if copyOf == nil {
		return nil
	}
	original := new(T)
	return func(record T) T {
		*original = record
		return *(*T)(unsafe.Pointer(copyOf(records.Pointer(unsafe.Pointer(original)))))
	}
}

// copyWith applies a function from copier.
func copyWith[T any](copyOf func(T) T, record T) T {
	if copyOf == nil {
		return record
	}
	return copyOf(record)
}

// copied returns records that are safe to keep or change.
//
//go:noinline
func copied[T any](t *executor.Task, all iter.Seq[T]) iter.Seq[T] {
	copyOf := copier[T](t)
	if copyOf == nil {
		return all
	}
	return func(yield func(T) bool) { all(func(record T) bool { return yield(copyOf(record)) }) }
}

// copiesOf returns a source of values that equal v and share no memory.
//
//go:noinline
func copiesOf[T any](v T) (func() T, error) {
	valueType := records.TypeOf[T]()
	c, err := valueType.Codec()
	if err != nil || !c.Mutable() {
		return func() T { return v }, err
	}
	encoded, err := valueType.Marshal(records.PointerTo(&v))
	return func() (fresh T) {
		if err := valueType.Unmarshal(encoded, records.PointerTo(&fresh)); err != nil {
			panic(err)
		}
		return fresh
	}, err
}
