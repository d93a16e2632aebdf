package lineage

import (
	"runtime"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// WhenUnreachable calls free some time after the program can no longer reach owner, which free
// must not refer to. A simulation frees nothing until it stops, because the timing of the
// garbage collector would show in its trace.
func WhenUnreachable[T any](g *Graph, owner *T, free func()) {
	if g.OnDriver() && g.Settings.Master.Kind != settings.Sim {
		runtime.AddCleanup(owner, func(free func()) { free() }, free)
	}
}

// RemoveBlocksWith ties blocks, on the driver and on executors, to the life of owner.
func RemoveBlocksWith[T any](g *Graph, owner *T, group blocks.Group) {
	WhenUnreachable(g, owner, func() {
		g.Driver.Schedulers.Blocks.RemoveGroup(group)
		g.Driver.Schedulers.Env.System().Send(backend.Endpoint, executor.RemoveBlocks{Groups: []blocks.Group{group}})
	})
}

// ReleaseWhenUnreachable is for a dataset that has something to free: a shuffle, cached partitions
// or lists on the driver. A running job keeps its whole lineage reachable.
func (d *Dataset) ReleaseWhenUnreachable() {
	d.releasing.Do(func() {
		driver, released, lists := d.Graph.Driver, dagscheduler.RDDReleased{RDD: d.ID, Shuffle: d.ShuffleID()}, d.listsBlock().Group
		WhenUnreachable(d.Graph, d, func() {
			driver.Local.byID.Delete(released.RDD)
			driver.Schedulers.Blocks.RemoveGroup(lists)
			driver.tellDAGScheduler(released)
		})
	})
}
