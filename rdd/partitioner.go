package rdd

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
)

// Partitioner is a rule that puts each key of an RDD[Pair[K, V]] in a partition.
//
// An RDD remembers the rule that divided it, through steps that cannot change
// keys such as Filter and MapValues. An operation by key then needs no shuffle,
// nor does a join of two RDDs that were divided by the same rule.
type Partitioner[K any] struct {
	partitions int
	// name is empty for ranges, since no two divisions by range are the same.
	name    string
	of      func(*K) int
	compare func(a, b K) int
	err     error
}

// HashPartitioner divides keys by their hash, as operations by key do by default.
func HashPartitioner[K comparable](partitions int) Partitioner[K] {
	hash, err := codec.HashFor[K]()
	return Partitioner[K]{partitions: partitions, name: byHash, err: err, of: func(key *K) int { return shuffle.PartitionOf(hash(key), partitions) }}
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
		p.of = func(key *K) int { return f(*key) }
	}
	return p
}

// PartitionBy divides the pairs by a rule, unless they are divided so already.
func PartitionBy[K, V any](r RDD[Pair[K, V]], p Partitioner[K]) (out RDD[Pair[K, V]]) {
	const op = "PartitionBy"
	if p.compare != nil {
		out = byRange(op, r, ordering[Pair[K, V], K]{key: keyOf[K, V], compare: p.compare}, p.partitions)
		out.node.checkCount(p.partitions, 1)
		return out
	}
	out = exchange(op, r, func(t *executor.Task, partitions int) func(*Pair[K, V]) int {
		return func(record *Pair[K, V]) int {
			partition := p.of(&record.Key)
			if partition < 0 || partition >= partitions {
				t.Check(executor.Hopeless(fmt.Errorf("the partitioner put the key %v in partition %d, and there are %d", record.Key, partition, partitions)))
			}
			return partition
		}
	})
	n := out.node
	n.detail = fmt.Sprint(p.partitions)
	n.check(p.err)
	n.checkCount(p.partitions, 1)
	n.require(p.of != nil, nilFunction)
	n.lay = func(*action) (layout, error) {
		return layout{partitions: p.partitions, partitioner: p.name}.from(n.parents[0]), nil
	}
	return out
}

// ShuffleSizes runs only the map side of the last shuffle that r comes from, and
// returns the bytes that each partition will read. Later jobs reuse the output.
func (r RDD[T]) ShuffleSizes(ctx context.Context) ([]int64, error) {
	return act(ctx, "ShuffleSizes", r, func(a *action) ([]int64, error) {
		d := &r.node.dataset
		if err := a.fix(d); err != nil {
			return nil, err
		}
		for !d.layout().shuffled {
			if len(d.parents) != 1 {
				return nil, fmt.Errorf("%s: %s does not come from one shuffle", a.name, r.node.name())
			}
			d = d.parents[0]
		}
		dep, driver := d.fixed.Load().rdd.Shuffles[0], a.app.driver
		outputs, err := dagscheduler.RunMapStage(a.ctx, driver.Env.System(), dagscheduler.MapStageSubmitted{Properties: a.properties(), Shuffle: dep})
		parts, sizes := make([][]int64, len(outputs.Holders)), make([]int64, dep.Reducers)
		for _, output := range outputs.Maps {
			parts[output.Holder] = append(parts[output.Holder], int64(output.Task))
		}
		for i := 0; err == nil && i < len(parts); i++ {
			err = driver.Blocks.AddSizes(a.ctx, outputs.Holders[i].Address, shuffle.Blocks(dep.ID), parts[i], sizes)
		}
		if err != nil {
			return nil, err
		}
		return sizes, nil
	})
}
