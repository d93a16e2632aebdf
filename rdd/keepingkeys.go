package rdd

import (
	"fmt"
	"iter"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/steps"
)

// MapPartitionsKeepingKeys is MapPartitions that keeps the partitioner, so that a
// later operation by key needs no shuffle. The function f may emit only keys that it
// has read, in any order and any number of times. Any other key fails the job. That
// check takes 1 MiB, and can miss a stray key in a partition of very many keys.
func MapPartitionsKeepingKeys[K comparable, V, W any](r RDD[Pair[K, V]], f func(tc *TaskContext, pairs iter.Seq[Pair[K, V]], emit func(Pair[K, W]) bool) error) RDD[Pair[K, W]] {
	hash, err := codec.HashFor[K]()
	h := mapPartitions("MapPartitionsKeepingKeys", r.h, f != nil, func(tc *TaskContext, all iter.Seq[Pair[K, V]], emit func(Pair[K, W]) bool) error {
		read, key := new(steps.KeyFilter), new(K)
		noted := func(yield func(Pair[K, V]) bool) {
			all(func(p Pair[K, V]) bool {
				*key = p.Key
				read.Add(hash(key))
				return yield(p)
			})
		}
		return f(tc, noted, func(p Pair[K, W]) bool {
			if *key = p.Key; !read.MayHave(hash(key)) {
				tc.step.Task.Check(Permanent(fmt.Errorf("%s emitted the key %v, which it had not read: to change keys, use MapPartitions", tc.step.Dataset.Name(), *key)))
			}
			return emit(p)
		})
	})
	h.Dataset().Check(err)
	return RDD[Pair[K, W]]{h: h.KeepingKeys()}
}
