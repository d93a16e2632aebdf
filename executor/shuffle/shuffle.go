// Package shuffle partitions, writes, reads, combines, joins and sorts records within
// a task's memory. It is part of the engine: programs use package rdd.
//
// Everything here belongs to one task's goroutine and reports failure by
// aborting that task. The order of what it returns depends only on the input, and
// never on when memory ran out. So a partition is the same each time that it is
// computed, which steps such as Zip, Sample and Repartition rely on.
//
// A map task writes each record to its reducer's segment, and a reducer reads its own:
//
//	shuffle.WriteMapOutput(t, keyed.Entry, func(w *shuffle.Writer[shuffle.Entry[K, V]]) {
//		w.Write(shuffle.PartitionOf(keyed.Hash(&entry.Key), w.Segments()), entry)
//	})
//
//	for entry := range shuffle.Read(t, keyed.Entry, id, t.Partition) { ... }
//
// [Aggregate], [Group], [Match], [Join] and [Sort] are what a reducer then does with the entries.
// Each is a thin generic loop over an untyped core, so that programs are quick to compile.
package shuffle

import (
	"math/bits"
	"unsafe"

	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

// Entry is a keyed record. The key must stay first: see keyhash.Column.
type Entry[K, V any] struct {
	Key   K
	Value V
}

// Format holds the compiled codecs of one type of Entry.
type Format[K, V any] struct {
	Key   codec.Codec[K]
	Value codec.Codec[V]
	Entry codec.Codec[Entry[K, V]]
}

// Keyed is a Format whose keys can be hashed.
type Keyed[K comparable, V any] struct {
	Format[K, V]
	// Hash decides a key's partition.
	Hash    func(*K) uint64
	untyped *entryType
}

// NewKeyed fails if K cannot be a key, or if K or V would not survive a shuffle.
//
//go:noinline
func NewKeyed[K comparable, V any]() (Keyed[K, V], error) {
	e, err := newEntryType(codec.TypeOf[Entry[K, V]](), codec.TypeOf[K](), codec.TypeOf[V](), equalKeys[K])
	format, hash := Format[K, V]{codec.Codec[K](e.key.codec), codec.Codec[V](e.value.codec), codec.Codec[Entry[K, V]](e.entry.codec)}, e.hash
	return Keyed[K, V]{format, *(*func(*K) uint64)(unsafe.Pointer(&hash)), e}, err // both kinds of function take one pointer
}

func equalKeys[K comparable](a, b unsafe.Pointer) bool { return *(*K)(a) == *(*K)(b) }

// PartitionOf maps a key's hash to one of n partitions. It uses the high bits,
// which leaves the low bits random for the tables inside a partition.
func PartitionOf(hash uint64, n int) int {
	partition, _ := bits.Mul64(hash, uint64(n))
	return int(partition)
}

// Blocks names all outputs of a shuffle.
func Blocks(id task.ShuffleID) blocks.Group {
	return blocks.Group{Kind: blocks.Shuffle, Owner: int64(id)}
}
