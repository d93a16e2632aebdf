package rdd

import (
	"io"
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
		frames := &recordFrames[V]{codec: c, count: len(values), at: func(j int) *V { return &values[j] }}
		if err := block.AppendAll(i, frames); err != nil {
			return err
		}
	}
	return block.Commit()
}

// recordFrames is the blocks.Frames of some records, encoded as they are asked for.
type recordFrames[T any] struct {
	codec       codec.Codec[T]
	at          func(int) *T
	next, count int
	encoder     codec.Writer
}

func (*recordFrames[T]) Close() {}

func (f *recordFrames[T]) Next() ([]byte, error) {
	w := &f.encoder
	if f.next == f.count && w.Err == nil {
		return nil, io.EOF
	}
	// The caller may keep a frame, so each gets a buffer of its own.
	for w.Buf = make([]byte, 0, min(cap(w.Buf), 2*blocks.FrameSize)); f.next < f.count && len(w.Buf) < blocks.FrameSize && w.Err == nil; f.next++ {
		f.codec.Encode(w, f.at(f.next))
	}
	return w.Buf, w.Err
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
