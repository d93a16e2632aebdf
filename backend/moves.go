package backend

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
)

// moves is the DriverEndpoint's part in moving map output to fallback storage. The DAGScheduler says
// what to move. An executor moves its own output. A worker has neither the application's bucket
// drivers nor its credentials, so some executor moves a worker's output.
type moves struct {
	// unfinished is keyed by a serial number, which also names the file.
	unfinished map[int]*move
	next       int
	// shuffles holds the shuffles that may have files in fallback storage.
	shuffles map[task.ShuffleID]bool
}

type move struct {
	dagscheduler.MoveOutputs
	// mover is nil while no executor can carry the move out.
	mover *executorData
}

func (d *DriverEndpoint) onMoveOutputs(ctx actors.Context, m dagscheduler.MoveOutputs) {
	if d.executors[m.From.Executor] == nil && m.From.Store == "" || d.stores[m.From.Store] == nil && m.From.Store != "" {
		return // the DAGScheduler is about to hear that the holder is lost
	}
	id := d.moves.next
	d.moves.next++
	d.moves.unfinished[id], d.moves.shuffles[m.Shuffle] = &move{MoveOutputs: m, mover: d.pickMover(m.From, id)}, true
	if mover := d.moves.unfinished[id].mover; mover != nil {
		parts := make([]int64, len(m.Tasks))
		for i, writer := range m.Tasks {
			parts[i] = int64(writer)
		}
		ctx.Send(mover.ref, executor.MoveBlocks{ID: id, Move: blocks.Move{
			From: m.From.Address, Group: blocks.Group{Kind: blocks.Shuffle, Owner: int64(m.Shuffle)}, Parts: parts, Segments: m.Reducers, File: fmt.Sprint(id),
		}})
	}
}

// pickMover lets a store's own executors take turns at moving its output, since they read the folder
// directly. If the store has none, the executors that are not draining do so.
func (d *DriverEndpoint) pickMover(from task.Location, turn int) *executorData {
	if from.Store == "" {
		return d.executors[from.Executor]
	}
	movers := d.stores[from.Store].executors
	if len(movers) == 0 {
		movers = slices.DeleteFunc(slices.Sorted(maps.Keys(d.executors)), func(id task.ExecutorID) bool { return d.executors[id].draining })
	}
	if len(movers) == 0 {
		return nil
	}
	return d.executors[movers[turn%len(movers)]]
}

// restartMoves starts again the moves of an executor that is gone or, given nil, those that have no executor.
func (d *DriverEndpoint) restartMoves(ctx actors.Context, of *executorData) {
	for _, id := range slices.Sorted(maps.Keys(d.moves.unfinished)) {
		if m := d.moves.unfinished[id]; m.mover == of {
			delete(d.moves.unfinished, id)
			d.onMoveOutputs(ctx, m.MoveOutputs)
		}
	}
}

func (d *DriverEndpoint) onBlocksMoved(ctx actors.Context, done executor.BlocksMoved) {
	m := d.moves.unfinished[done.ID]
	if m == nil {
		return
	}
	delete(d.moves.unfinished, done.ID)
	if done.Error != "" {
		ctx.Log().Warn().Msgf("cannot move the output of executor %d in shuffle %d to fallback storage, so it is computed again if it is lost and needed: %s",
			m.From.Executor, m.Shuffle, done.Error)
		ctx.Send(scheduler, dagscheduler.MoveFailed{Shuffle: m.Shuffle, From: m.From})
		return
	}
	ctx.Log().Info().Msgf("moved %d outputs of executor %d in shuffle %d to fallback storage", done.Blocks, m.From.Executor, m.Shuffle)
	d.moves.shuffles[m.Shuffle] = true
	ctx.Send(scheduler, dagscheduler.OutputsMoved{
		Shuffle: m.Shuffle, Tasks: m.Tasks[:done.Blocks], FromStore: m.From.Store,
		To: task.Location{Executor: m.From.Executor, Address: done.Address, Store: done.Address},
	})
}

// removeMoved removes the files of released shuffles from fallback storage.
func (d *DriverEndpoint) removeMoved(ctx actors.Context, groups []blocks.Group) {
	for _, group := range groups {
		if shuffle := task.ShuffleID(group.Owner); group.Kind == blocks.Shuffle && d.moves.shuffles[shuffle] {
			delete(d.moves.shuffles, shuffle)
			manager := d.blocks
			ctx.Go(func(work context.Context) any {
				_ = manager.RemoveFromFallback(work, group) // what stays is removed, or reported, at the application's end
				return nil
			})
		}
	}
}
