package steps

import (
	"crypto/rand"
	"fmt"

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
		folder, err := base.Join(fmt.Sprintf("rdd-%d-%s", d.ID, rand.Text()[:8])).Absolute()
		if err == nil {
			err = results.WriteCheckpoint(p, parent, folder)
		}
		if err != nil {
			return lineage.Layout{}, err
		}
		folders := &d.Graph.Driver.Checkpoints
		folders.Add(folder)
		lineage.WhenUnreachable(d.Graph, d, func() { _ = folders.Remove(folder) })
		d.DropParents()
		layout := parent.Layout().Partitioning()
		layout.Estimate = parent.Layout().Estimate
		layout.Checkpoint, layout.Snapshot = folder.URL(), lineage.NewSnapshot(p, d, parent).Detached()
		return layout, nil
	}
	return h
}
