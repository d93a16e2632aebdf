package rdd

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/steps"
)

// Partitioner is a rule that puts each key of an RDD[Pair[K, V]] in a partition.
//
// An RDD remembers the rule that divided it, through steps that cannot change
// keys such as Filter and MapValues. An operation by key then needs no shuffle,
// nor does a join of two RDDs that were divided by the same rule.
type Partitioner[K any] struct {
	partitions int
	// name is empty for ranges, since no two divisions by range are the same.
	name string
	// A range partitioner has compare, and the others have partitionOf.
	partitionOf func(*K) int
	compare     func(a, b K) int
	err         error
}

// HashPartitioner divides keys by their hash, as operations by key do by default.
func HashPartitioner[K comparable](partitions int) Partitioner[K] {
	hash, err := codec.HashFor[K]()
	return Partitioner[K]{partitions: partitions, name: lineage.ByHash, err: err, partitionOf: func(key *K) int { return shuffle.PartitionOf(hash(key), partitions) }}
}

// RangePartitioner gives each partition a range of keys, in order, with about
// equally many records. The first action runs a job that samples the keys.
func RangePartitioner[K cmp.Ordered](partitions int) Partitioner[K] {
	return Partitioner[K]{partitions: partitions, compare: cmp.Compare[K]}
}

var customPartitioners atomic.Int64

// CustomPartitioner puts a key in the partition that f returns, from 0. Two RDDs
// are divided by the same rule if they were given the same Partitioner value.
func CustomPartitioner[K any](partitions int, f func(K) int) Partitioner[K] {
	p := Partitioner[K]{partitions: partitions, name: fmt.Sprint("custom ", customPartitioners.Add(1))}
	if f != nil {
		p.partitionOf = func(key *K) int { return f(*key) }
	}
	return p
}

// PartitionBy divides the pairs by a rule, unless they are divided so already.
func PartitionBy[K, V any](r RDD[Pair[K, V]], p Partitioner[K]) (out RDD[Pair[K, V]]) {
	const op = "PartitionBy"
	if p.compare != nil {
		out.h = steps.ByRange(op, r.h, keyOrder(p.compare), p.partitions, false)
		out.h.Dataset().RequirePartitions(p.partitions, 1)
		return out
	}
	out.h = steps.Exchange(op, r.h, func(t *executor.Task, partitions int) func(records.Pointer) int {
		return func(pair records.Pointer) int {
			key := (*K)(unsafe.Pointer(pair)) // a pair starts with its key
			partition := p.partitionOf(key)
			if partition < 0 || partition >= partitions {
				t.Check(executor.Hopeless(fmt.Errorf("the partitioner put the key %v in partition %d, and there are %d", *key, partition, partitions)))
			}
			return partition
		}
	})
	d := out.h.Dataset()
	d.Detail = fmt.Sprint(p.partitions)
	d.Check(p.err)
	d.RequirePartitions(p.partitions, 1)
	d.RequireFunction(p.partitionOf != nil)
	d.ComputeLayout = func(lineage.Planner) (lineage.Layout, error) {
		return lineage.Layout{Partitions: p.partitions, Partitioner: p.name}.ReachedFrom(d.Parents[0]), nil
	}
	return out
}
