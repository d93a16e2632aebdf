package rdd

import (
	"context"
	"fmt"

	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/steps"
)

// Parallelize divides a slice into partitions, where 0 means the default number.
// The data is copied at the call, and executors always get the driver's copy.
func Parallelize[T any](sc *Context, data []T, partitions int) RDD[T] {
	return RDD[T]{h: steps.Parallelize(sc.building(), records.TypeOf[T](), records.View(data), partitions)}
}

// Range returns the numbers from start up to, but not including, end. With 0
// partitions it uses the default number.
func Range(sc *Context, start, end int64, partitions int) RDD[int64] {
	return RDD[int64]{h: steps.Range(sc.building(), start, end, partitions)}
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
	// called again for the same partition, and must then emit the same records.
	Read func(tc *TaskContext, partition P, emit func(T) bool) error
}

// FromSource returns the records of a Source.
func FromSource[P, T any](sc *Context, source Source[P, T]) RDD[T] {
	h := sc.building().NewSource("FromSource", records.TypeOf[T]())
	d := h.Dataset()
	d.Require(source.Partitions != nil && source.Read != nil, "the source needs both Partitions and Read")
	d.IsOpaque = true
	d.ComputeLayout = func(p lineage.Planner) (layout lineage.Layout, _ error) {
		err := p.CallUser(func() error {
			parts, err := source.Partitions(p.Context())
			layout.Partitions = len(parts)
			for i := 0; source.Hosts != nil && i < len(parts); i++ {
				layout.Hosts = append(layout.Hosts, source.Hosts(parts[i]))
			}
			if err == nil {
				err = lineage.PutTypedLists(d, len(parts), func(i int) []P { return parts[i : i+1] })
			}
			if err != nil {
				return fmt.Errorf("%s: %w", d.Name(), err)
			}
			return nil
		})
		return layout, err
	}
	return RDD[T]{h: computeWithContext(h, func(tc *TaskContext, out records.Consumer) error {
		t, emit := tc.step.Task, emitter[T](tc, out)
		return source.Read(tc, lineage.FetchList[P](t, d, tc.Partition())[0], func(record T) bool {
			t.Metrics.InputRecords++
			return emit(record)
		})
	})}
}
