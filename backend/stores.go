package backend

import (
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// shuffleStore is a folder from which a worker serves the application's map output. The store
// lasts as long as the driver's link to that worker.
type shuffleStore struct {
	name, host string
	worker     actors.Ref
	// executors lists the registered executors that write to the store.
	executors []task.ExecutorID
	draining  bool
}

// joinStore has the worker keep a new executor's map output, if the worker has a store for it.
func (d *DriverEndpoint) joinStore(ctx actors.Context, e *executorData) {
	if e.ShuffleStore == "" {
		if d.config.ShuffleService && !d.warnedOfNoStore {
			d.warnedOfNoStore = true
			ctx.Log().Warn().Msgf("shuffle.service.enabled has no effect on %s, which is a pod or a worker of another release: "+
				"executors there serve their own map output, and it is lost with them", e.Host)
		}
		return
	}
	s := d.stores[e.ShuffleStore]
	if s == nil {
		s = &shuffleStore{name: e.ShuffleStore, host: e.Host, worker: rpcenv.Connect(ctx, e.Keeper.Worker, executor.WorkerEndpointName)}
		d.stores[s.name], d.storeByRef[s.worker] = s, s
		ctx.Send(s.worker, standalone.KeepShuffleFiles{Store: s.name})
	}
	s.executors = append(s.executors, e.Executor)
}

// output returns the holder of the executor's map output, or zero if that is the executor.
func (e *executorData) output() task.Location {
	if e.ShuffleStore == "" {
		return task.Location{}
	}
	return task.Location{Executor: e.Executor, Address: blocks.FolderAddress(e.Keeper.Worker, e.ShuffleStore), Store: e.ShuffleStore}
}

func (d *DriverEndpoint) leaveStore(ctx actors.Context, e *executorData) {
	if s := d.stores[e.ShuffleStore]; s != nil {
		s.executors = slices.DeleteFunc(s.executors, func(id task.ExecutorID) bool { return id == e.Executor })
		s.reportDraining(ctx)
	}
}

func (d *DriverEndpoint) onStoreDraining(ctx actors.Context) {
	if s := d.storeByRef[ctx.Sender()]; s != nil {
		s.draining = true
		ctx.Publish(ShuffleServiceDecommissioned{Host: s.host})
		s.reportDraining(ctx)
	}
}

// reportDraining lets the DAGScheduler decide when a draining store can go, and what to move from it.
func (s *shuffleStore) reportDraining(ctx actors.Context) {
	if s.draining {
		ctx.Send(scheduler, dagscheduler.StoreDraining{Store: s.name, Busy: len(s.executors) > 0})
	}
}

func (d *DriverEndpoint) onStoreUnneeded(ctx actors.Context, m dagscheduler.StoreUnneeded) {
	if s := d.stores[m.Store]; s != nil {
		rpcenv.Disconnect(ctx, s.worker)
		d.removeStore(ctx, s, "its worker has drained")
	}
}

// removeStore also gives up the executors that write to the store, because nobody could read
// their output. So the DAGScheduler hears of no output in a store after the store's loss.
func (d *DriverEndpoint) removeStore(ctx actors.Context, s *shuffleStore, reason string) {
	delete(d.stores, s.name)
	delete(d.storeByRef, s.worker)
	log := ctx.Log().Warn
	if s.draining {
		log = ctx.Log().Info
	}
	log().Msgf("lost the shuffle service on %s: %s", s.host, reason)
	ctx.Publish(ShuffleServiceRemoved{Host: s.host, Reason: reason})
	ctx.Send(scheduler, dagscheduler.StoreLost{Store: s.name})
	for _, id := range s.executors {
		d.abandon(ctx, abandonExecutor{Executor: id, Reason: "its worker's shuffle service is lost: " + reason})
	}
	d.tasks.RemoveStore(s.name)
	d.revive(ctx)
}

func (d *DriverEndpoint) onRemoveBlocks(ctx actors.Context, m executor.RemoveBlocks) {
	d.tellExecutors(ctx, m)
	d.removeMoved(ctx, m.Groups)
	for _, group := range m.Groups {
		if group.Kind != blocks.Shuffle {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(d.stores)) {
			ctx.Send(d.stores[name].worker, standalone.RemoveShuffleFiles{Shuffle: task.ShuffleID(group.Owner)})
		}
	}
}
