package rdd

import (
	"cmp"
	"iter"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
)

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
	d.own()
	block := d.app.driver.Blocks.Create(d.sourceBlock(), lists)
	defer block.Abort()
	for i := range lists {
		values := list(i)
		if err := appendRecords(block, i, c, len(values), func(j int) *V { return &values[j] }); err != nil {
			return err
		}
	}
	return block.Commit()
}

// appendRecords encodes n records into a segment of a block.
func appendRecords[T any](block *blocks.Writer, segment int, c codec.Codec[T], n int, at func(int) *T) error {
	var w codec.Writer
	for i := range n {
		if c.Encode(&w, at(i)); len(w.Buf) >= blocks.FrameSize || i == n-1 {
			if err := cmp.Or(w.Err, block.Append(segment, w.Buf)); err != nil {
				return err
			}
			w.Buf = w.Buf[:0]
		}
	}
	return nil
}

// shipped reads one of those lists in a task, and adds its length to count.
func shipped[V any](t *executor.Task, d *dataset, list int, count *int64) iter.Seq[V] {
	c, err := codec.For[V]()
	t.Check(err)
	return shuffle.Decode(t, c, t.DriverFrames(d.sourceBlock(), list), count)
}

func shippedList[V any](t *executor.Task, d *dataset, list int) []V {
	return slices.Collect(shipped[V](t, d, list, new(int64)))
}
