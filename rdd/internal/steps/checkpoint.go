package steps

import (
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/results"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Checkpoint is RDD.Checkpoint. The dataset has no Compute, because a task reads its files.
func Checkpoint(in replay.Handle, dir string) replay.Handle {
	h := replay.Derive("Checkpoint", nil, in)
	d := h.Dataset()
	if parent := d.Parents[0]; d.Call == nil && parent.Call != nil {
		// To read a checkpoint, an executor needs only the record type, which the parent has.
		d.Call, d.Position = parent.Call, parent.Position
	}
	d.RequireCodec()
	d.Require(dir != "", "the folder is empty")
	base, err := store.Parse(dir)
	d.Check(err)
	d.ComputeLayout = func(p lineage.Planner) (lineage.Layout, error) {
		parent := d.Parents[0]
		folder, err := results.WriteCheckpoint(p, d, base)
		if err != nil {
			return lineage.Layout{}, err
		}
		d.DropParents()
		layout := parent.Layout().Partitioning()
		layout.Estimate, layout.KeysMovedBy = parent.Layout().Estimate, parent.Layout().KeysMovedBy
		layout.Checkpoint, layout.Snapshot = folder.URL(), lineage.NewSnapshot(p, d, parent).Detached()
		return layout, nil
	}
	return h
}
