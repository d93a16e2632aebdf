// Package shuffle is the typed half of the data plane: it partitions, writes,
// reads and combines records within a task's memory. It is part of the engine:
// programs use package rdd.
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
// [Aggregate], [Group], [Match] and [Sort] are what a reducer then does with them.
package shuffle

import (
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/keyhash"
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

// newFormat fails if K or V would not survive a shuffle.
func newFormat[K, V any]() (f Format[K, V], err error) {
	if f.Key, err = codec.For[K](); err != nil {
		return f, err
	}
	if f.Value, err = codec.For[V](); err != nil {
		return f, err
	}
	f.Entry, err = codec.For[Entry[K, V]]()
	return f, err
}

// Keyed is a Format whose keys can be hashed.
type Keyed[K comparable, V any] struct {
	Format[K, V]
	// Hash decides a key's partition.
	Hash func(*K) uint64
	key  *keyhash.Key
}

// NewKeyed also fails if K cannot be a key.
func NewKeyed[K comparable, V any]() (k Keyed[K, V], err error) {
	if k.key, err = keyhash.New(reflect.TypeFor[K]()); err != nil {
		return k, err
	}
	key := k.key
	k.Hash = func(k *K) uint64 { return key.Hash(unsafe.Pointer(k)) }
	k.Format, err = newFormat[K, V]()
	return k, err
}

// PartitionOf maps a key's hash to one of n partitions. It uses the high bits,
// which leaves the low ones random for the tables inside a partition.
func PartitionOf(hash uint64, n int) int {
	partition, _ := bits.Mul64(hash, uint64(n))
	return int(partition)
}

// Blocks names all outputs of a shuffle.
func Blocks(id task.ShuffleID) blocks.Group {
	return blocks.Group{Kind: blocks.Shuffle, Owner: int64(id)}
}
