package steps

import (
	"fmt"
	"math"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/adaptive"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/planner"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/results"
)

// Union is RDD.Union.
func Union(first replay.Handle, others []replay.Handle) replay.Handle {
	h := replay.Derive("Union", nil, append([]replay.Handle{first}, others...)...)
	d := h.Dataset()
	parents := d.Parents
	d.ComputeLayout = func(lineage.Planner) (lineage.Layout, error) { return unionLayout(parents), nil }
	d.Compute = func(t *executor.Task, partition int, out records.Consumer) {
		if first := parents[0].Partitions(t); d.Partitions(t) == first && parents[len(parents)-1].Partitions(t) == first {
			concatenate(d.Type.Untyped(out), len(parents), func(i int, out records.Consumer) { parents[i].Read(t, partition, out) })
			return
		}
		i := 0
		for ; partition >= parents[i].Partitions(t); i++ {
			partition -= parents[i].Partitions(t)
		}
		parents[i].Read(t, partition, out)
	}
	return h
}

func unionLayout(parents []*lineage.Dataset) lineage.Layout {
	starts, first := []int{0}, parents[0].Layout()
	isAligned := first.Partitioner != ""
	for i, parent := range parents {
		starts = append(starts, starts[i]+parent.Layout().Partitions)
		isAligned = isAligned && parent.Layout().SamePartitioning(first)
	}
	if isAligned {
		return first.Partitioning()
	}
	return lineage.Layout{Partitions: starts[len(parents)], Needs: func(parent, partition int) (from, to int) {
		if partition < starts[parent] || partition >= starts[parent+1] {
			return 0, 0
		}
		return partition - starts[parent], partition - starts[parent] + 1
	}}
}

// concatenate yields the records of n parts, one part after another.
func concatenate(yield records.Yield, n int, readPart func(i int, out records.Consumer)) {
	more := true
	out := records.ByAddress(func(record records.Pointer) bool {
		more = yield(record)
		return more
	})
	for i := 0; more && i < n; i++ {
		readPart(i, out)
	}
}

// Coalesce is RDD.Coalesce.
func Coalesce(in replay.Handle, n int) replay.Handle {
	h := replay.Derive("Coalesce", nil, in)
	d := h.Dataset()
	parent := d.Parents[0]
	d.RequirePartitions(n, 1)
	needs := func(before, after, partition int) (from, to int) {
		return int(partStart(uint64(before), partition, after)), int(partStart(uint64(before), partition+1, after))
	}
	d.ComputeLayout = func(lineage.Planner) (lineage.Layout, error) {
		before := parent.Layout().Partitions
		after := min(n, before)
		return lineage.Layout{Partitions: after, Needs: func(_, partition int) (int, int) { return needs(before, after, partition) }}, nil
	}
	d.Compute = func(t *executor.Task, partition int, out records.Consumer) {
		from, to := needs(parent.Partitions(t), d.Partitions(t), partition)
		concatenate(d.Type.Untyped(out), to-from, func(i int, out records.Consumer) { parent.Read(t, from+i, out) })
	}
	return h
}

// Zip returns the dataset of rdd.Zip or rdd.ZipPartitions. The caller sets Compute.
func Zip(op string, resultType *records.Type, a, b replay.Handle) replay.Handle {
	h := replay.Derive(op, resultType, a, b)
	d := h.Dataset()
	d.ComputeLayout = func(lineage.Planner) (lineage.Layout, error) {
		if err := adaptive.CheckZip(d); err != nil {
			return lineage.Layout{}, err
		}
		left, right := d.Parents[0].Layout().Partitions, d.Parents[1].Layout().Partitions
		if left != right {
			return lineage.Layout{}, fmt.Errorf("%s: the inputs have %d and %d partitions", d.Name(), left, right)
		}
		return lineage.Layout{Partitions: left}, nil
	}
	return h
}

// Cartesian returns the dataset of rdd.Cartesian. The caller sets Compute.
func Cartesian(pairType *records.Type, a, b replay.Handle) replay.Handle {
	h := replay.Derive("Cartesian", pairType, a, b)
	d := h.Dataset()
	d.ComputeLayout = func(lineage.Planner) (lineage.Layout, error) {
		width := d.Parents[1].Layout().Partitions
		return lineage.Layout{Partitions: d.Parents[0].Layout().Partitions * width, Needs: func(parent, partition int) (from, to int) {
			from = [2]int{partition / width, partition % width}[parent]
			return from, from + 1
		}}, nil
	}
	return h
}

// Indexes numbers the records of one partition.
type Indexes struct {
	// Next is the index of the next record, and End is that of the next partition's first record.
	Next, End int64
	// Stopped says that the step's consumer wants no more records.
	Stopped bool
}

// uncounted is the End of the last partition, which no job counts.
const uncounted = math.MaxInt64

// ZipWithIndex is rdd.ZipWithIndex. Wrap is as for Narrow. Its consumer raises Next for each record,
// and stops if Next is then past End.
func ZipWithIndex(in replay.Handle, pairType *records.Type, wrap func(*Indexes, records.Consumer) records.Consumer) replay.Handle {
	h := replay.Derive("ZipWithIndex", pairType, in)
	d := h.Dataset()
	parent := d.Parents[0]
	d.ComputeLayout = func(p lineage.Planner) (lineage.Layout, error) {
		partitions := parent.Layout().Partitions
		counts, err := results.CountEach(p, parent, planner.PartitionRange(0, max(partitions-1, 0)))
		if err != nil {
			return lineage.Layout{}, err
		}
		starts := []int64{0}
		for i, count := range counts {
			starts = append(starts, starts[i]+count)
		}
		starts = append(starts, uncounted)
		return lineage.Layout{Partitions: partitions}, lineage.PutTypedLists(d, partitions, func(i int) []int64 { return starts[i : i+2] })
	}
	d.Compute = func(t *executor.Task, partition int, out records.Consumer) {
		bounds := lineage.FetchList[int64](t, d, partition)
		indexes := &Indexes{Next: bounds[0], End: bounds[1]}
		if parent.Read(t, partition, wrap(indexes, out)); !indexes.Stopped && indexes.Next != indexes.End && indexes.End != uncounted {
			t.CheckFailed()
			t.Check(executor.Hopeless(results.InputChanged(d.Name(), "so the indexes would not be consecutive")))
		}
	}
	return h
}
