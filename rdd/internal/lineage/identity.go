package lineage

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/rdd/internal/resume"
)

// identity is what a dataset is known by across runs. It stays zero without resume.dir.
type identity struct {
	// identifying is a lock whose waiters can be cancelled.
	identifying     chan struct{}
	makeIdentifying sync.Once
	isIdentified    atomic.Bool
	node            atomic.Pointer[resume.Node]
	// lists covers what PutLists has stored for a source.
	lists resume.Digest
}

// Journal returns nil on an executor, and without resume.dir.
func (g *Graph) Journal() *resume.Journal {
	if !g.OnDriver() {
		return nil
	}
	return g.Driver.Journal
}

// Node returns nil until the dataset has been identified.
func (d *Dataset) Node() *resume.Node { return d.node.Load() }

// SetNode is for the function that IdentifyOnce calls.
func (d *Dataset) SetNode(n *resume.Node) { d.node.Store(n) }

// IsIdentified reports whether IdentifyOnce has succeeded.
func (d *Dataset) IsIdentified() bool { return d.isIdentified.Load() }

// IdentifyOnce calls identify, unless an earlier call has succeeded. Concurrent actions take turns.
func (d *Dataset) IdentifyOnce(ctx context.Context, identify func() error) error {
	d.makeIdentifying.Do(func() { d.identifying = make(chan struct{}, 1) })
	select {
	case d.identifying <- struct{}{}:
		defer func() { <-d.identifying }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if d.IsIdentified() {
		return nil
	}
	err := identify()
	d.isIdentified.Store(err == nil)
	return err
}

// UniqueName tells the dataset from all others of its application. With resume.dir it is the same in each run.
func (d *Dataset) UniqueName() string {
	if n := d.Node(); n.HasKey() {
		return fmt.Sprintf("%x", n.Key())
	}
	return fmt.Sprint(d.ID)
}

// ListsDigest covers what PutLists has stored for a planned source.
func (d *Dataset) ListsDigest() resume.Digest { return d.lists }

// noteDriverData takes a digest of what the driver has stored for the dataset's tasks. For a source that is the
// input, and so a part of the key. For another dataset it is made by a job, and so is a fact.
func (d *Dataset) noteDriverData(sum resume.Digest) {
	if len(d.Parents) == 0 {
		d.lists = sum
	} else {
		d.Graph.Journal().Found(d.Node(), resume.DriverData, sum)
	}
}

func sumOfFrames(frames [][]byte) resume.Digest {
	var h resume.Hash
	for _, frame := range frames {
		h = h.Bytes(frame)
	}
	return h.Sum()
}

// hashedFrames adds each frame to a hash as it is read.
type hashedFrames struct {
	blocks.Frames
	hash *resume.Hash
}

func (f hashedFrames) Next() ([]byte, error) {
	frame, err := f.Frames.Next()
	*f.hash = f.hash.Bytes(frame)
	return frame, err
}

// RetireWith has a checkpoint removed once the program has gone on without the dataset.
func (d *Dataset) RetireWith(c resume.Checkpoint) {
	journal := d.Graph.Journal()
	WhenUnreachable(d.Graph, d, func() { journal.Unreachable(c) })
}
