package dagscheduler

import (
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
)

// A store holds map output on behalf of executors, so ExecutorLost leaves that output alone. A
// store has a failure epoch of its own: the loss of an executor never hides a later loss of its files.

func (d *DAGScheduler) dropStore(ctx actors.Context, store string) {
	dropped := d.tracker.unregisterHolder(holderID{store: store})
	for _, writer := range slices.Sorted(maps.Keys(dropped)) {
		ctx.Publish(OutputsLost{Executor: writer, MapOutputs: dropped[writer], InStore: true})
	}
}

func (d *DAGScheduler) onStoreLost(ctx actors.Context, m StoreLost) {
	delete(d.evacuations, holderID{store: m.Store})
	d.lost[holderID{store: m.Store}] = true
	d.dropStore(ctx, m.Store)
	delete(d.failureEpoch, holderID{store: m.Store})
	d.drainingStores = slices.DeleteFunc(d.drainingStores, func(store string) bool { return store == m.Store })
}

func (d *DAGScheduler) onStoreDraining(ctx actors.Context, m StoreDraining) {
	d.evacuate(ctx, holderID{store: m.Store})
	if d.decommissioned[holderID{store: m.Store}] = struct{}{}; !m.Busy && !slices.Contains(d.drainingStores, m.Store) {
		d.drainingStores = append(d.drainingStores, m.Store)
		d.releaseDrained(ctx)
	}
}

// releaseDrainedStores releases the draining stores that hold no map output of a running job.
func (d *DAGScheduler) releaseDrainedStores(ctx actors.Context) {
	d.drainingStores = slices.DeleteFunc(d.drainingStores, func(store string) bool {
		if d.needed(holderID{store: store}) {
			return false
		}
		// Drop the outputs now, so that a job submitted before StoreLost does not read them.
		d.dropStore(ctx, store)
		ctx.Send(d.config.Driver, StoreUnneeded{Store: store})
		return true
	})
}

// needed reports whether a holder has map output of a running job, or is still being evacuated.
func (d *DAGScheduler) needed(id holderID) bool {
	for _, s := range d.mapStages { // the order does not matter: any match gives the same answer
		if d.tracker.outputs(s.shuffle).holders[id] != nil {
			return true
		}
	}
	return d.evacuating(id)
}
