package rdd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"sync"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/rdd/internal/checkpoint"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Checkpoint returns an RDD with the records and the partitioner of r, and with
// no past. The first action that needs it saves r to a new folder in dir, a shared
// folder or a bucket's URL, and it is read from there ever after.
// A loop that goes on from the result lets go of its earlier rounds.
//
// It works outside definitions too. The folder is removed when the program can no
// longer reach the result, or the Context stops.
func (r RDD[T]) Checkpoint(dir string) RDD[T] {
	out := derive[T]("Checkpoint", r)
	n := out.node
	if parent := n.parents[0]; n.call == nil && parent.call != nil {
		// Executors need no code to read it, only the type, which the parent has.
		n.call, n.position = parent.call, parent.position
	}
	_, err := codec.For[T]()
	n.check(err)
	n.require(dir != "", "the folder is empty")
	base, err := store.Parse(dir)
	n.check(err)
	n.lay = func(a *action) (layout, error) {
		parent := n.parents[0]
		folder, err := base.Join(fmt.Sprintf("rdd-%d-%s", n.id, rand.Text()[:8])).Absolute()
		if err == nil {
			err = save(a, parent, output.Options{Path: folder}, taskAction{Kind: saveCheckpoint})
		}
		if err != nil {
			return layout{}, err
		}
		all := &a.app.checkpoints
		all.folders.Store(folder, nil)
		whenUnreachable(a.app, n, func() { _ = all.remove(folder) })
		n.cut.Lock()
		defer n.cut.Unlock()
		n.parents = nil
		return layout{partitions: parent.layout().partitions, partitioner: parent.layout().partitioner, checkpoint: folder.URL()}, nil
	}
	return out
}

func (n *node[T]) writeCheckpoint(t *executor.Task, staging store.Path) []byte {
	c, err := codec.For[T]()
	t.Check(err)
	attempt := output.NewAttempt(t, staging)
	defer attempt.Close()
	file := attempt.Create("")
	write := func(data []byte) {
		_, err := file.Write(data)
		attempt.CheckEncoding(err)
	}
	var w codec.Writer
	flush := func() {
		attempt.CheckEncoding(w.Err)
		write(checkpoint.FrameHeader(w.Buf))
		write(w.Buf)
		w.Buf = w.Buf[:0]
	}
	write(checkpoint.Header())
	record := new(T)
	for *record = range n.iterate(t, t.Partition) {
		t.Metrics.OutputRecords++
		if c.Encode(&w, record); len(w.Buf) >= blocks.FrameSize {
			flush()
		}
	}
	if len(w.Buf) > 0 {
		flush()
	}
	flush()
	attempt.EndFile()
	return encodeResult(t, attempt.Finish())
}

func (n *node[T]) readCheckpoint(t *executor.Task, folder string, partition int) iter.Seq[T] {
	c, err := codec.For[T]()
	t.Check(err)
	path, err := store.Parse(folder)
	t.Check(err)
	return shuffle.Decode(t, c, func(yield func([]byte) bool) {
		for frame, err := range checkpoint.Frames(t, path.Join(output.PartName(partition, n.partitions(t)))) {
			t.Check(err)
			if t.Metrics.InputBytes += int64(len(frame)); !yield(frame) {
				return
			}
		}
	}, &t.Metrics.InputRecords)
}

// checkpoints holds the folders that an application has yet to remove.
type checkpoints struct{ folders sync.Map }

func (c *checkpoints) remove(folder store.Path) error {
	defer c.folders.Delete(folder)
	s, err := store.For(context.Background(), folder)
	if err != nil {
		return err
	}
	return s.RemoveAll(context.Background(), folder)
}

func (c *checkpoints) removeAll() (err error) {
	for folder := range c.folders.Range {
		err = errors.Join(err, c.remove(folder.(store.Path)))
	}
	return err
}
