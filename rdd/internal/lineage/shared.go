package lineage

import (
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
)

// minRepeated is the size below which a block's transfer is too short to be worth simulating again.
const minRepeated = 4 << 10

// FetchShared returns a block of the driver that every executor needs. An executor copies the block
// once, from the driver or from another executor.
func FetchShared(t *executor.Task, g *Graph, id blocks.ID) ([]byte, Fetched) {
	t.Share(id)
	data, err := t.Blocks.ReadAll(id)
	t.Check(err)
	return data, Fetched{id, t.Identity.ID, int64(len(data)) >= min(minRepeated, g.Settings.Endpoint.MaxDirect)}
}

// Fetched says which executor has fetched the block that something was built from.
type Fetched struct {
	block   blocks.ID
	by      task.ExecutorID
	isLarge bool
}

// Repeat copies a large block to the task's executor, if another executor fetched it. The executors
// of a simulation share what is built from a block, but each should pay for the transfer.
func (f Fetched) Repeat(t *executor.Task) {
	if f.isLarge && f.by != t.Identity.ID {
		t.Share(f.block)
	}
}
