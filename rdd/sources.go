package rdd

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math/bits"

	"github.com/vonk/vonk/executor"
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
				t.Poll()
				if t.Metrics.InputRecords++; !yield(start + int64(i)) {
					return
				}
			}
		}
	}
	return r
}

// Source describes data of one's own, for FromSource. P describes a partition,
// and must be of a type that records can be.
type Source[P, T any] struct {
	// Partitions is called on the driver, by the first action.
	Partitions func(ctx context.Context) ([]P, error)
	// Hosts, if set, names the hosts on which a partition is best read, as their
	// workers advertise them.
	Hosts func(P) []string
	// Read emits the records of a partition, until emit returns false. It may be
	// called again for one partition, and must then emit the same.
	Read func(tc *TaskContext, partition P, emit func(T) bool) error
}

// FromSource returns the records of a Source.
func FromSource[P, T any](sc *Context, source Source[P, T]) RDD[T] {
	r := newSource[T](sc, "FromSource")
	n := r.node
	n.require(source.Partitions != nil && source.Read != nil, "the source needs both Partitions and Read")
	n.lay = func(a *action) (layout, error) {
		return onDriverSafely(a, func() (layout, error) {
			parts, err := source.Partitions(a.ctx)
			l := layout{partitions: len(parts)}
			for i := 0; source.Hosts != nil && i < len(parts); i++ {
				l.hosts = append(l.hosts, source.Hosts(parts[i]))
			}
			if err == nil {
				err = ship(&n.dataset, len(parts), func(i int) []P { return parts[i : i+1] })
			}
			if err != nil {
				return l, fmt.Errorf("%s: %w", n.name(), err)
			}
			return l, nil
		})
	}
	n.compute = withContext(&n.dataset, func(tc *TaskContext, emit func(T) bool) error {
		t := tc.task
		return source.Read(tc, shippedList[P](t, &n.dataset, tc.partition)[0], func(record T) bool {
			t.Metrics.InputRecords++
			return emit(record)
		})
	})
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
