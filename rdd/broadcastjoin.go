package rdd

import (
	"fmt"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/readonly"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/steps"
)

// BroadcastJoin is Join without a shuffle, for a b that fits in the memory of the
// driver and of each executor. The first action collects b and broadcasts it. The
// result has the partitions and the order of a, and b's values in it are read-only.
func BroadcastJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]]) RDD[Pair[K, Pair[V, W]]] {
	return RDD[Pair[K, Pair[V, W]]]{h: broadcastJoin[K, V]("BroadcastJoin", a.h, b.h, identity[W], nil)}
}

// BroadcastLeftJoin is BroadcastJoin that also keeps the values of a that have no match.
func BroadcastLeftJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]]) RDD[Pair[K, Pair[V, Optional[W]]]] {
	return RDD[Pair[K, Pair[V, Optional[W]]]]{h: broadcastJoin[K, V]("BroadcastLeftJoin", a.h, b.h, some[W], []Optional[W]{{}})}
}

// broadcastJoin holds each value of b as the R that results have. A key that b lacks matches the values in unmatched.
//
//go:noinline
func broadcastJoin[K comparable, V, W, R any](op string, a, b handle, hold func(W) R, unmatched []R) handle {
	_, err := shuffle.NewKeyed[K, W]()
	h := steps.BroadcastJoin(op, records.TypeOf[Pair[K, Pair[V, R]]](), a, b, err)
	d := h.Dataset()
	var table replay.Lazy[map[K][]R]
	var fetched lineage.Fetched // set together with table
	d.Compute = func(t *executor.Task, partition int, out records.Consumer) {
		rights := table.Get(func() map[K][]R {
			byKey := map[K][]R{}
			fetched = steps.ReadBroadcastSide(t, d, records.ByValue(func(p Pair[K, W]) bool {
				refuseNaN(t, d, p.Key)
				byKey[p.Key] = append(byKey[p.Key], hold(p.Value))
				return true
			}))
			return byKey
		})
		if fetched.Repeat(t); d.Graph.Settings.CheckReadOnly {
			readonly.Watch(t, records.TypeOf[map[K][]R]().CodecIn(t), records.PointerTo(&rights), "a value of the right side of "+d.Name())
		}
		yield, copyLeft := records.Typed[Pair[K, Pair[V, R]]](out), copier[V](t)
		d.Parents[0].Read(t, partition, records.ByValue(func(left Pair[K, V]) bool {
			matches := rights[left.Key]
			if matches == nil {
				refuseNaN(t, d, left.Key)
				matches = unmatched
			}
			for _, w := range matches {
				v := left.Value
				if len(matches) > 1 { // each result gets a copy, which later steps may change
					v = copyWith(copyLeft, v)
				}
				if !yield(KV(left.Key, KV(v, w))) {
					return false
				}
			}
			return true
		}))
	}
	return h
}

// refuseNaN does for a Go map what hashing does in the other joins.
func refuseNaN[K comparable](t *executor.Task, d *lineage.Dataset, key K) {
	if key != key { // only a key that holds a NaN differs from itself
		t.Check(executor.Hopeless(fmt.Errorf("%s: %w", d.Name(), codec.ErrNaNKey)))
	}
}
