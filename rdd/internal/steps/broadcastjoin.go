package steps

import (
	"fmt"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/results"
)

// BroadcastJoin returns the dataset of a broadcast join. Planning it collects and broadcasts the
// small input. It takes what NewKeyed said of that input. The caller sets Compute.
func BroadcastJoin(op string, resultType *records.Type, large, small replay.Handle, keyedErr error) replay.Handle {
	h := replay.Derive(op, resultType, large, small)
	d := h.Dataset()
	d.Parents, d.Peers = d.Parents[:1], d.Parents[1:]
	d.Check(keyedErr)
	d.ComputeLayout = func(p lineage.Planner) (lineage.Layout, error) {
		pairs, err := results.CollectFrom(p, d.Peers[0], nil)
		if err != nil {
			return lineage.Layout{}, err
		}
		if err := d.BroadcastRecords(d.Peers[0].Type, pairs); err != nil {
			return lineage.Layout{}, fmt.Errorf("%s: %w", d.Name(), err)
		}
		layout := d.Parents[0].Layout().Partitioning()
		layout.Snapshot = lineage.NewSnapshot(p, d, d.Peers[0])
		return layout, nil
	}
	return h
}

// ReadBroadcastSide gives a consumer the pairs that a BroadcastJoin has broadcast.
func ReadBroadcastSide(t *executor.Task, join *lineage.Dataset, out records.Consumer) lineage.Fetched {
	pairType := join.Peers[0].Type
	pairs, fetched := join.FetchRecords(t, pairType)
	pairs.Each(pairType.Untyped(out))
	return fetched
}
