package lineage

import (
	"fmt"
	"slices"
	"sync"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/rdd/internal/readonly"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/resume"
)

// Broadcast is a read-only value that each executor fetches once.
type Broadcast struct {
	Graph *Graph
	ID    int64
	// Site is the user's line that made the broadcast.
	Site string
	Type *records.Type
	// Fetched is zero on the driver.
	Fetched Fetched
	// Digest covers the value, on a driver with resume.dir.
	Digest resume.Digest

	// The driver has only the frames until it reads the value, which many programs never do.
	decoding sync.Once
	frames   [][]byte
	value    records.Pointer
}

// Put stores a copy of a value where executors find it. It runs on the driver.
func (b *Broadcast) Put(value records.Pointer) error {
	c, err := b.Type.Codec()
	if err != nil {
		return err
	}
	frames, err := c.EncodeFrames(value, blocks.FrameSize)
	if b.Graph.Journal() != nil {
		b.Digest = resume.Hash{}.Type(b.Type.Reflect).Digest(sumOfFrames(frames)).Sum()
	}
	if err == nil {
		err = PutBroadcast(b.Graph, b, b.ID, frames)
	}
	if err != nil {
		return err
	} else if !c.Canonical() { // a type's own unmarshaler may fail, and Value could not say so
		b.value = b.Type.New()
		return b.Type.Unmarshal(slices.Concat(frames...), b.value)
	}
	b.frames = frames
	return nil
}

// Fetch gets the value for an executor.
func (b *Broadcast) Fetch(t *executor.Task) {
	var encoded []byte
	encoded, b.Fetched = FetchBroadcast(t, b.Graph, b.ID)
	b.value = b.Type.New()
	t.Check(b.Type.Unmarshal(encoded, b.value))
}

// Value returns the address of the value, which is zero if Put has failed.
func (b *Broadcast) Value() records.Pointer {
	b.decoding.Do(b.decode)
	return b.value
}

func (b *Broadcast) decode() {
	if b.value == nil {
		b.value = b.Type.New()
	}
	if b.frames != nil {
		if err := b.Type.Unmarshal(slices.Concat(b.frames...), b.value); err != nil {
			panic(fmt.Errorf("decoding the broadcast made at %s: %w", b.Site, err))
		}
		b.frames = nil
	}
}

// Watch fails the task if the task changes the value.
func (b *Broadcast) Watch(t *executor.Task) {
	if c := b.Type.CodecIn(t); c.Mutable() {
		readonly.Watch(t, c, b.Value(), "the broadcast made at "+b.Site)
	}
}

func broadcastBlock(id int64) blocks.ID {
	return blocks.ID{Group: blocks.Group{Kind: blocks.Broadcast, Owner: id}}
}

// PutBroadcast stores an encoded value where executors find it, for as long as owner lives.
func PutBroadcast[T Broadcast | Dataset](g *Graph, owner *T, id int64, frames [][]byte) error {
	RemoveBlocksWith(g, owner, broadcastBlock(id).Group)
	return g.Driver.Schedulers.Blocks.PutFrames(broadcastBlock(id), frames)
}

// FetchBroadcast returns what PutBroadcast has stored.
func FetchBroadcast(t *executor.Task, g *Graph, id int64) ([]byte, Fetched) {
	return FetchShared(t, g, broadcastBlock(id))
}

// BroadcastRecords stores records that only the driver can know, and that all the dataset's tasks need.
func (d *Dataset) BroadcastRecords(recordType *records.Type, all *records.Slice) error {
	frames, err := recordType.MarshalAllInFrames(all)
	if err != nil {
		return err
	}
	if d.Graph.Journal() != nil {
		d.noteDriverData(sumOfFrames(frames))
	}
	return PutBroadcast(d.Graph, d, int64(d.ID), frames)
}

// FetchRecords returns a copy of what BroadcastRecords has stored, in a task.
func (d *Dataset) FetchRecords(t *executor.Task, recordType *records.Type) (*records.Slice, Fetched) {
	encoded, fetched := FetchBroadcast(t, d.Graph, int64(d.ID))
	all, err := recordType.UnmarshalAll(encoded)
	t.Check(err)
	return all, fetched
}
