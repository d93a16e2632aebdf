package dagscheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
)

const (
	// maxMoves bounds the shuffles that are moved from one holder at a time.
	maxMoves = 4
	// maxMovedOutputs bounds the map outputs of one move, and so the size of its messages.
	maxMovedOutputs = 1024
)

// evacuation is the state of a draining holder whose map output goes to fallback storage.
type evacuation struct {
	// moving has the shuffles with a move under way. Those in failed are not tried again.
	moving, failed map[task.ShuffleID]bool
	// readers has the stage attempts that were running when their input moved. Their plans still
	// name the holder.
	readers map[task.StageID]int
	// ofStore is set for an executor that writes to a store. The executor stays to carry out that store's moves.
	ofStore *evacuation
}

// evacuate starts to move the outputs of a draining holder, if there is fallback storage.
func (d *DAGScheduler) evacuate(ctx actors.Context, id holderID) {
	if !d.config.FallbackStorage {
		return
	}
	e := d.evacuations[id]
	if e == nil {
		e = &evacuation{moving: map[task.ShuffleID]bool{}, failed: map[task.ShuffleID]bool{}, readers: map[task.StageID]int{}}
		d.evacuations[id] = e
	}
	for _, shuffle := range d.shufflesByUrgency(id) {
		if len(e.moving) == maxMoves {
			return
		} else if e.moving[shuffle] || e.failed[shuffle] {
			continue
		}
		if move := d.tracker.nextMove(shuffle, id); len(move.Tasks) > 0 {
			e.moving[shuffle] = true
			ctx.Send(d.config.Driver, move)
		}
	}
}

// evacuateStoreOf does not wait for StoreDraining, which may come after an idle executor has been released.
func (d *DAGScheduler) evacuateStoreOf(ctx actors.Context, m ExecutorDraining) {
	if e := d.evacuations[holderID{executor: m.Executor}]; e != nil && m.Store != "" {
		d.evacuate(ctx, holderID{store: m.Store})
		e.ofStore = d.evacuations[holderID{store: m.Store}]
	}
}

// shufflesByUrgency lists the shuffles of a holder: those of running jobs first, and among equals the
// latest first. Time may run out, and an early shuffle is needed only if a later one is lost.
func (d *DAGScheduler) shufflesByUrgency(id holderID) []task.ShuffleID {
	var running, others []task.ShuffleID
	for shuffle, o := range d.tracker.shuffles { // sorted below
		if o.holders[id] != nil && d.mapStages[shuffle] != nil {
			running = append(running, shuffle)
		} else if o.holders[id] != nil {
			others = append(others, shuffle)
		}
	}
	latestFirst := func(a, b task.ShuffleID) int { return cmp.Compare(b, a) }
	slices.SortFunc(running, latestFirst)
	slices.SortFunc(others, latestFirst)
	return append(running, others...)
}

// nextMove picks outputs of a holder that one executor wrote, because a plan lists a store once for
// each writer. They are in map order, as reducers read them.
func (t *MapOutputTracker) nextMove(shuffle task.ShuffleID, id holderID) MoveOutputs {
	o := t.shuffles[shuffle]
	h, move := o.holders[id], MoveOutputs{Shuffle: shuffle, Reducers: o.reducers}
	for _, partition := range slices.Compact(slices.Sorted(slices.Values(h.partitions))) {
		output := o.maps[partition]
		if output.holder != h || len(move.Tasks) > 0 && output.writer != move.From.Executor {
			continue
		}
		move.From = task.Location{Executor: output.writer, Address: h.address, Store: id.store}
		if move.Tasks = append(move.Tasks, output.task); len(move.Tasks) == maxMovedOutputs {
			break
		}
	}
	return move
}

func (d *DAGScheduler) onOutputsMoved(ctx actors.Context, m OutputsMoved) {
	from := holderID{store: m.FromStore}
	if m.FromStore == "" {
		from.executor = m.To.Executor
	}
	moved := d.tracker.move(from, m)
	// A file that cannot be read is never read again, so such a failure need not count.
	d.decommissioned[holderAt(m.To)] = struct{}{}
	if d.tracker.shuffles[m.Shuffle] == nil { // the shuffle was released during the move
		d.removeBlocks(ctx, blocks.Shuffle, int64(m.Shuffle))
	}
	if s := d.mapStages[m.Shuffle]; s != nil {
		d.keepDone(ctx, s, moved)
		if e := d.evacuations[from]; e != nil {
			for _, reader := range d.stages { // the order does not matter: they go into a map
				if reader.state == running && slices.Contains(reader.parents, s) {
					e.readers[reader.id] = reader.attempt
				}
			}
		}
	}
	d.endMove(ctx, from, m.Shuffle, false)
}

// missesMovedFile reports whether a task could not read a file in fallback storage. Only such a store is
// named after its address.
func missesMovedFile(failure *task.Failure) bool {
	if failure == nil || failure.Fetch == nil || failure.Fetch.Holder == nil {
		return false
	}
	holder := failure.Fetch.Holder
	return holder.Store != "" && holder.Store == holder.Address
}

// keepDone keeps a running attempt from computing moved outputs again when their executor goes.
func (d *DAGScheduler) keepDone(ctx actors.Context, s *stage, partitions []int) {
	for _, partition := range partitions {
		if _, pending := s.pending[partition]; s.state == running && !pending {
			s.doneEarlier[partition] = struct{}{}
			ctx.Send(d.config.Driver, PartitionCompleted{Set: s.latestAttempt(), Partition: partition})
		}
	}
}

func (d *DAGScheduler) endMove(ctx actors.Context, from holderID, shuffle task.ShuffleID, failed bool) {
	if e := d.evacuations[from]; e != nil {
		delete(e.moving, shuffle)
		e.failed[shuffle] = failed
		d.evacuate(ctx, from)
	}
	d.releaseDrained(ctx)
}

// evacuating reports whether a holder must stay for a move, or for tasks that know nothing of a move.
func (d *DAGScheduler) evacuating(id holderID) bool {
	e := d.evacuations[id]
	if e == nil {
		return false
	}
	maps.DeleteFunc(e.readers, func(stage task.StageID, attempt int) bool {
		return d.stages[stage] == nil || !d.stages[stage].isRunning(attempt)
	})
	return len(e.moving)+len(e.readers) > 0 || e.ofStore != nil && len(e.ofStore.moving) > 0
}
