package steps

import (
	"cmp"
	"reflect"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/rdd/internal/adaptive"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
)

// Router returns, for one map task, the function that picks each record's partition.
type Router func(t *executor.Task, partitions int) func(records.Pointer) int

// Exchange adds a step that moves records, unchanged, through a shuffle. The caller sets
// ComputeLayout. If the layout needs no shuffle, the records are only passed on.
func Exchange(op string, in replay.Handle, route Router) replay.Handle {
	h := replay.Derive(op, nil, in)
	d := h.Dataset()
	parent, c := d.Parents[0], d.RequireCodec()
	d.WriteShuffle = func(t *executor.Task) {
		shuffle.WriteMapOutput(t, c, func(w *shuffle.Writer[codec.Untyped]) {
			partitionOf := route(t, w.Segments())
			parent.Read(t, t.Partition, records.ByAddress(func(record records.Pointer) bool {
				w.Write(partitionOf(record), record)
				return true
			}))
		})
	}
	d.Compute = func(t *executor.Task, partition int, out records.Consumer) {
		if t.Reads(d.ShuffleID()) {
			d.ReadShuffle(t, partition, out)
		} else {
			parent.Read(t, partition, out)
		}
	}
	return h
}

// Repartition is RDD.Repartition.
func Repartition(in replay.Handle, n int) replay.Handle {
	h := Exchange("Repartition", in, func(t *executor.Task, partitions int) func(records.Pointer) int {
		// Each task starts at a partition of its own, and a retry starts at the same partition.
		next := Random(0, t.Partition).IntN(partitions)
		return func(records.Pointer) int {
			if next++; next == partitions {
				next = 0
			}
			return next
		}
	})
	d := h.Dataset()
	d.RequirePartitions(n, 1)
	d.ComputeLayout = func(lineage.Planner) (lineage.Layout, error) {
		return lineage.Layout{Partitions: n, Shuffled: true}, nil
	}
	return h
}

// ShuffleOptions is what the options of a shuffle come to.
type ShuffleOptions struct {
	// Partitions counts only if HasPartitions is set.
	Partitions                int
	HasPartitions, Descending bool
}

func (o ShuffleOptions) checkPartitions(d *lineage.Dataset) {
	if o.HasPartitions {
		d.RequirePartitions(o.Partitions, 1)
	}
}

// layOutByKey gives d the layout in which its parent's keys meet those of its peers.
func layOutByKey(d *lineage.Dataset, o ShuffleOptions) {
	o.checkPartitions(d)
	d.Require(!o.Descending, "Descending is only for sorts")
	d.IsMeasured = adaptive.Enabled(d)
	d.ComputeLayout = func(lineage.Planner) (lineage.Layout, error) {
		if d.IsMeasured {
			return adaptive.ByKey(d, o.Partitions)
		}
		return lineage.CommonPartitioning(o.Partitions, d.Prerequisites()...).ReachedFrom(d.Parents[0]), nil
	}
}

// Match adds the step that reads two results of ByKey, which are each other's peers. Divisible is as in
// adaptive.Join. The caller sets Compute.
func Match(op string, resultType *records.Type, left, right replay.Handle, divisible [2]bool, o ShuffleOptions) replay.Handle {
	join := adaptive.Join{Sides: [2]*lineage.Dataset{left.Dataset(), right.Dataset()}, Divisible: divisible, Wanted: o.Partitions}
	for side, d := range join.Sides {
		if d.IsMeasured {
			d.ComputeLayout = func(lineage.Planner) (lineage.Layout, error) { return join.Layout(side) }
		}
	}
	return replay.Derive(op, resultType, left, right).KeepingKeys()
}

// ByKey exchanges pairs by the hash of their keys, so that equal keys of in and of the peers
// are in partitions with the same number. It takes what NewKeyed said of the pairs.
func ByKey(op string, in replay.Handle, keyType reflect.Type, keyedErr error, o ShuffleOptions, peers ...replay.Handle) replay.Handle {
	hash, err := codec.HashForType(keyType)
	h := Exchange(op, in, func(_ *executor.Task, partitions int) func(records.Pointer) int {
		return func(pair records.Pointer) int { return shuffle.PartitionOf(hash(pair), partitions) } // a pair starts with its key
	})
	d := h.Dataset()
	d.Check(cmp.Or(keyedErr, err))
	for _, peer := range peers {
		d.Peers = append(d.Peers, peer.Dataset())
	}
	layOutByKey(d, o)
	return h
}

// Combine returns the dataset of an aggregation by key. It takes what NewKeyed said of the
// results. The caller sets WriteShuffle and Compute.
func Combine(op string, in replay.Handle, resultType *records.Type, hasFunctions bool, keyedErr error, o ShuffleOptions) replay.Handle {
	h := replay.Derive(op, resultType, in)
	d := h.Dataset()
	d.RequireFunction(hasFunctions)
	d.Check(keyedErr)
	layOutByKey(d, o)
	return h
}
