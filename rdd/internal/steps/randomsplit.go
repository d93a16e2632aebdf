package steps

import (
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/accumulators"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
)

// RandomSplit is RDD.RandomSplit. A record's position decides its split, so all splits must read
// the input in the same order. Each tells the driver the order that it has seen.
func RandomSplit(in replay.Handle, weights []float64, seed uint64) (splits []replay.Handle) {
	var total, sum float64
	for _, weight := range weights {
		total += weight
	}
	var first *lineage.Dataset // every split keeps the first alive, which names the group
	read := func(c *Context, yield records.Yield) { readReportingOrder(c, first, yield) }
	for _, weight := range weights {
		split := keepBetween("RandomSplit", in, sum/total, (sum+weight)/total, seed, read)
		split.Dataset().Require(slices.Min(weights) >= 0 && total > 0 && !math.IsInf(total, 0), "the weights must not be negative, nor all zero: %v", weights)
		splits, sum = append(splits, split), sum+weight
	}
	if len(splits) == 0 {
		return nil
	}
	if first = splits[0].Dataset(); first.Graph.OnDriver() {
		orders, group := &first.Graph.Driver.Accumulators.Orders, first.ID
		orders.Open(group)
		for _, split := range splits {
			split.Dataset().OrderID = accumulators.OrderID(group)
		}
		lineage.WhenUnreachable(first.Graph, first, func() { orders.Close(group) })
	}
	return splits
}

// readReportingOrder reports nothing if equal records may not have equal bytes.
func readReportingOrder(c *Context, group *lineage.Dataset, yield records.Yield) {
	recordCodec, err := c.Dataset.Type.Codec()
	if err != nil || !recordCodec.Canonical() {
		readParent(c, yield)
		return
	}
	var order accumulators.Order
	var w codec.Writer
	readParent(c, func(record records.Pointer) bool {
		w.Buf = w.Buf[:0]
		recordCodec.Encode(&w, record)
		order.Add(xxh3.Hash(w.Buf))
		return yield(record)
	})
	if c.Task.CheckFailed(); w.Err == nil && !c.Stopped {
		order.Report(c.Task, group.ID, c.Dataset.ID, c.Partition)
	}
}
