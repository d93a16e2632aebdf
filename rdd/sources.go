package rdd

import (
	"cmp"
	"fmt"
	"iter"
	"math/bits"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
)

// maxPartitions keeps a slip from taking all of the driver's memory.
const maxPartitions = 1 << 24

// Parallelize divides a slice into partitions, where 0 means the default number.
// The data is copied at the call, and executors always get the driver's copy.
func Parallelize[T any](sc *Context, data []T, partitions int) RDD[T] {
	r := newSource[T](sc, "Parallelize")
	n := r.node
	if partitions = n.fixedCount(partitions); n.err == nil {
		n.check(ship(&n.dataset, partitions, func(i int) []T {
			return data[cut(uint64(len(data)), i, partitions):cut(uint64(len(data)), i+1, partitions)]
		}))
	}
	n.compute = func(t *executor.Task, partition int) iter.Seq[T] {
		return shipped[T](t, &n.dataset, partition, &t.Metrics.InputRecords)
	}
	return r
}

// Range returns the numbers from start up to, but not including, end. With 0
// partitions it uses the default number.
func Range(sc *Context, start, end int64, partitions int) RDD[int64] {
	r := newSource[int64](sc, "Range")
	n := r.node
	n.detail = fmt.Sprint(start, ", ", end)
	n.fixedCount(partitions)
	length := uint64(max(end, start) - start)
	n.compute = func(t *executor.Task, partition int) iter.Seq[int64] {
		return func(yield func(int64) bool) {
			count := n.partitions(t)
			for i, to := cut(length, partition, count), cut(length, partition+1, count); i < to; i++ {
				t.CheckKilled()
				if t.Metrics.InputRecords++; !yield(start + int64(i)) {
					return
				}
			}
		}
	}
	return r
}

// cut returns where the i-th of n equal parts of length starts.
func cut(length uint64, i, n int) uint64 {
	high, low := bits.Mul64(length, uint64(i))
	start, _ := bits.Div64(high, low, uint64(n))
	return start
}

// fixedCount gives a source that many partitions, or the default for zero.
func (d *dataset) fixedCount(partitions int) int {
	if d.checkCount(partitions, 0); d.err != nil {
		return 0
	}
	partitions = cmp.Or(partitions, d.app.settings.Parallelism)
	d.lay = func(*action) (layout, error) { return layout{partitions: partitions}, nil }
	return partitions
}

func (d *dataset) checkCount(partitions, least int) {
	d.require(partitions >= least && partitions <= maxPartitions, "the number of partitions must be from 1 to %d, not %d", maxPartitions, partitions)
}

func (d *dataset) sourceBlock() blocks.ID {
	return blocks.ID{Group: blocks.Group{Kind: blocks.Source, Owner: int64(d.id)}}
}

// ship stores, on the driver, lists of values that only the driver can know: one
// for each partition, or one for all. In an executor's copy it does nothing.
func ship[V any](d *dataset, lists int, list func(i int) []V) error {
	c, err := codec.For[V]()
	if err != nil || !d.app.onDriver() {
		return err
	}
	block := d.app.driver.Blocks.Create(d.sourceBlock(), lists)
	defer block.Abort()
	var w codec.Writer
	for i := range lists {
		values := list(i)
		for j := range values {
			if c.Encode(&w, &values[j]); len(w.Buf) >= blocks.FrameSize || j == len(values)-1 {
				if err := cmp.Or(w.Err, block.Append(i, w.Buf)); err != nil {
					return err
				}
				w.Buf = w.Buf[:0]
			}
		}
	}
	return block.Commit()
}

// shipped reads one of those lists in a task, and adds its length to count.
func shipped[V any](t *executor.Task, d *dataset, list int, count *int64) iter.Seq[V] {
	c, err := codec.For[V]()
	t.Check(err)
	return shuffle.Decode(t, c, t.DriverFrames(d.sourceBlock(), list), count)
}
