package results

import (
	"context"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/planner"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
)

// Count is RDD.Count.
func Count(ctx context.Context, on replay.Handle) (total int64, _ error) {
	err := planner.Run(ctx, "Count", on, func(a *planner.Action, d *lineage.Dataset) (err error) {
		total, err = rememberValue(a, d, func() (sum int64, _ error) {
			counts, err := CountEach(a, d, nil)
			for _, count := range counts {
				sum += count
			}
			return sum, err
		})
		return err
	})
	return total, err
}

// CountEach returns the number of records in some partitions, or in all if partitions is nil.
func CountEach(p lineage.Planner, d *lineage.Dataset, partitions []int) ([]int64, error) {
	return decodeEach[int64](runJob(p, d, partitions, resultTask{Kind: countTask}))
}

func countPartition(t *executor.Task, d *lineage.Dataset) []byte {
	var count int64
	d.Read(t, t.Partition, records.ByAddress(func(records.Pointer) bool {
		count++
		return true
	}))
	return encodeResult(t, count)
}

// NumPartitions is RDD.NumPartitions.
func NumPartitions(ctx context.Context, on replay.Handle) (partitions int, _ error) {
	err := planner.Run(ctx, "NumPartitions", on, func(a *planner.Action, d *lineage.Dataset) (err error) {
		if err := a.Identify(d); err != nil {
			return err
		}
		if earlier, isKnown := d.Graph.Journal().Partitions(d.Node(), a.Name()); isKnown {
			partitions = earlier
		} else if err = a.Plan(d); err == nil {
			partitions = d.Layout().Partitions
		}
		return err
	})
	return partitions, err
}
