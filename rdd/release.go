package rdd

import (
	"runtime"
	"sync"
	"weak"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// whenUnreachable calls free, which must not refer to owner, some time after the
// program has let go of that. A simulation frees nothing until it stops, because
// the collector's timing would show in its trace.
func whenUnreachable[T any](app *application, owner *T, free func()) {
	if app.onDriver() && app.settings.Master.Kind != settings.Sim {
		runtime.AddCleanup(owner, func(free func()) { free() }, free)
	}
}

// freeWith ties blocks, on the driver and on executors, to the life of owner.
func freeWith[T any](app *application, owner *T, group blocks.Group) {
	whenUnreachable(app, owner, func() {
		app.driver.Blocks.RemoveGroup(group)
		app.driver.Env.System().Send(backend.Endpoint, executor.RemoveBlocks{Groups: []blocks.Group{group}})
	})
}

// own says that the dataset has something to free: a shuffle, cached partitions
// or shipped data. A running job keeps its whole lineage reachable.
func (d *dataset) own() {
	d.owning.Do(func() {
		app, released, source := d.app, dagscheduler.RDDReleased{RDD: d.id, Shuffle: d.shuffleID()}, d.sourceBlock().Group
		whenUnreachable(app, d, func() {
			app.loose.byID.Delete(released.RDD)
			app.driver.Blocks.RemoveGroup(source)
			app.tellScheduler(released)
		})
	})
}

func (app *application) tellScheduler(msg any) {
	app.driver.Env.System().Send(actors.Ref{Name: dagscheduler.Name}, msg)
}

// looseDatasets lets the executor of local[N] find the driver's own copy of a
// dataset that was made outside any definition, without keeping that alive.
type looseDatasets struct {
	byID sync.Map // task.RDDID to weak.Pointer[dataset]
}

func (l *looseDatasets) add(d *dataset) { l.byID.Store(d.id, weak.Make(d)) }

func (l *looseDatasets) find(id task.RDDID) *dataset {
	if found, ok := l.byID.Load(id); ok {
		return found.(weak.Pointer[dataset]).Value()
	}
	return nil
}
