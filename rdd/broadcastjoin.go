package rdd

import (
	"fmt"
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
)

// BroadcastJoin is Join without a shuffle, for a b that fits in the memory of the
// driver and of each executor. The first action collects b and broadcasts it. The
// result has the partitions and the order of a, and b's values in it are read-only.
func BroadcastJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]]) RDD[Pair[K, Pair[V, W]]] {
	out := derive[Pair[K, Pair[V, W]]]("BroadcastJoin", a, b)
	n := out.node
	n.parents, n.peers = n.parents[:1], n.parents[1:]
	_, err := shuffle.NewKeyed[K, W]()
	n.check(err)
	n.lay = func(act *action) (layout, error) {
		small, err := gather(act, b, nil, -1)
		if err != nil {
			return layout{}, err
		}
		if _, err := publish(n.app, &n.dataset, int64(n.id), small); err != nil {
			return layout{}, fmt.Errorf("%s: %w", n.name(), err)
		}
		return layout{partitions: a.node.layout().partitions, partitioner: a.node.layout().partitioner}, nil
	}
	var table once[map[K][]W]
	n.compute = func(t *executor.Task, partition int) iter.Seq[Pair[K, Pair[V, W]]] {
		return func(yield func(Pair[K, Pair[V, W]]) bool) {
			rights := table.get(func() map[K][]W {
				small, err := codec.Unmarshal[[]Pair[K, W]](fetchBroadcast(t, int64(n.id)))
				t.Check(err)
				byKey := map[K][]W{}
				for _, p := range small {
					refuseNaN(t, n.name, p.Key)
					byKey[p.Key] = append(byKey[p.Key], p.Value)
				}
				return byKey
			})
			if n.app.settings.CheckReadOnly {
				watch(t, &rights, "a value of the right side of "+n.name())
			}
			a.node.iterate(t, partition)(func(left Pair[K, V]) bool {
				matches := rights[left.Key]
				if matches == nil {
					refuseNaN(t, n.name, left.Key)
				}
				for _, w := range matches {
					if !yield(KV(left.Key, KV(left.Value, w))) {
						return false
					}
				}
				return true
			})
		}
	}
	return out
}

// refuseNaN does for a Go map what hashing does in the other joins.
func refuseNaN[K comparable](t *executor.Task, step func() string, key K) {
	if key != key { // it is so only if it holds a NaN
		t.Check(executor.Hopeless(fmt.Errorf("%s: %w", step(), codec.ErrNaNKey)))
	}
}
