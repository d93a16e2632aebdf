package lineage

import (
	"fmt"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/rdd/internal/readonly"
	"github.com/vonk/vonk/rdd/internal/records"
)

// Broadcast is a read-only value that each executor fetches once.
type Broadcast struct {
	Graph *Graph
	ID    int64
	// Site is the user's line that made the broadcast.
	Site  string
	Type  *records.Type
	Value records.Pointer
}

// Watch fails the task if the task changes the value.
func (b *Broadcast) Watch(t *executor.Task) {
	if c := b.Type.CodecIn(t); c.Mutable() {
		readonly.Watch(t, c, b.Value, "the broadcast made at "+b.Site)
	}
}

func broadcastBlock(id int64) blocks.ID {
	return blocks.ID{Group: blocks.Group{Kind: blocks.Broadcast, Owner: id}}
}

// PutBroadcast stores an encoded value where executors find it, for as long as owner lives.
func PutBroadcast[T Broadcast | Dataset](g *Graph, owner *T, id int64, encoded []byte) error {
	RemoveBlocksWith(g, owner, broadcastBlock(id).Group)
	return g.Driver.Schedulers.Blocks.Put(broadcastBlock(id), encoded)
}

// FetchBroadcast returns what PutBroadcast has stored, from the driver or from another executor.
func FetchBroadcast(t *executor.Task, id int64) []byte {
	if err := t.Blocks.Share(t, t.Identity.Driver, broadcastBlock(id)); err != nil {
		t.Check(fmt.Errorf("fetching broadcast %d: %w", id, err))
	}
	return slices.Concat(slices.Collect(t.LocalFrames(broadcastBlock(id), 0))...)
}
