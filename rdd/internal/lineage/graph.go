package lineage

import (
	"sync"
	"sync/atomic"
	"weak"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/accumulators"
	"github.com/vonk/vonk/rdd/internal/checkpoint"
	"github.com/vonk/vonk/rdd/internal/resources"
	"github.com/vonk/vonk/rdd/internal/resume"
	"github.com/vonk/vonk/rdd/internal/running"
	"github.com/vonk/vonk/rdd/internal/settings"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Graph is what all datasets of one application share, in one process.
type Graph struct {
	Settings *settings.Settings
	Log      zerolog.Logger
	// Files maps the name of each side file to its path.
	Files map[string]string
	// UsesAccumulators says that this process has met an accumulator. Until then, tasks report no updates.
	UsesAccumulators atomic.Bool
	// Resources is shared by the driver and the executors in its process.
	Resources *resources.Set
	// Driver is nil in the graph that an executor rebuilds.
	Driver *Driver
}

// OnDriver reports whether g is the driver's own graph. A failed dataset has a nil graph.
func (g *Graph) OnDriver() bool { return g != nil && g.Driver != nil }

// Driver is the part of a Graph that only the driver has.
type Driver struct {
	Schedulers   *backend.Driver
	Actions      running.Actions
	Accumulators accumulators.Totals
	Checkpoints  checkpoint.Folders
	Local        LocalDatasets
	// Session is for every use of a store. Journal is nil without resume.dir.
	Session   store.Session
	Journal   *resume.Journal
	Reclaimer Reclaimer
	// WatchSave, if set, is called as a Save begins, and its result when the Save has ended.
	WatchSave func(folder store.Path) (ended func(error))

	lastID, lastCall atomic.Int64
}

// NextID numbers datasets, broadcasts and accumulators, from 0.
func (d *Driver) NextID() int64 { return d.lastID.Add(1) - 1 }

// NextCall numbers the calls of definitions, from 1.
func (d *Driver) NextCall() int { return int(d.lastCall.Add(1)) }

// Announce has a decision of the planner published.
func (d *Driver) Announce(event dagscheduler.PlanAdapted) {
	d.tellDAGScheduler(dagscheduler.DecisionMade{Event: event})
}

func (d *Driver) tellDAGScheduler(msg any) {
	d.Schedulers.Env.System().Send(actors.Ref{Name: dagscheduler.Name}, msg)
}

// LocalDatasets holds the datasets that were made outside any definition. No executor can
// rebuild those, so the executor of local[N] uses the driver's own. They are not kept alive.
type LocalDatasets struct {
	byID sync.Map // task.RDDID to weak.Pointer[Dataset]
}

// Add makes a dataset known to the executor.
func (l *LocalDatasets) Add(d *Dataset) { l.byID.Store(d.ID, weak.Make(d)) }

// Find returns nil if the dataset has been freed.
func (l *LocalDatasets) Find(id task.RDDID) *Dataset {
	if found, ok := l.byID.Load(id); ok {
		return found.(weak.Pointer[Dataset]).Value()
	}
	return nil
}
