package results

import (
	"context"
	"fmt"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/planner"
	"github.com/vonk/vonk/rdd/internal/replay"
)

// ShuffleSizes is RDD.ShuffleSizes.
func ShuffleSizes(ctx context.Context, on replay.Handle) (sizes []int64, _ error) {
	err := planner.Run(ctx, "ShuffleSizes", on, func(a *planner.Action, root *lineage.Dataset) (err error) {
		sizes, err = rememberValue(a, root, func() ([]int64, error) { return shuffleSizes(a, root) })
		return err
	})
	if err != nil {
		return nil, err
	}
	return sizes, nil
}

// shuffleSizes takes a planned dataset.
func shuffleSizes(a *planner.Action, root *lineage.Dataset) ([]int64, error) {
	d := root
	for ; !d.Layout().Shuffled; d = d.Parents[0] {
		if len(d.Parents) != 1 {
			return nil, fmt.Errorf("%s: %s does not come from one shuffle", a.Name(), root.Name())
		}
	}
	if sizes, err := a.RunMapStage(d); err != nil || sizes != nil {
		return sizes, err
	}
	// Tasks read the input themselves, and so recover from any loss as in every job.
	return decodeEach[int64](runJob(a, d, nil, resultTask{Kind: sizeTask}))
}

func sizePartition(t *executor.Task, d *lineage.Dataset) []byte {
	var size int64
	for frame := range d.ShuffleFrames(t, t.Partition) {
		t.CheckKilled()
		size += int64(len(frame))
	}
	return encodeResult(t, size)
}
