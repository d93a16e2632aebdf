package worker

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
)

// driverProcess is a driver that the worker has launched. It is kept after its end, until a master has
// stored that end. Otherwise a new master could run a driver again that has succeeded.
type driverProcess struct {
	standalone.DriverReport
	kill func(atOnce bool)
	// killReason is why the worker killed the process, which says more than the exit status does.
	killReason string
}

// keptFiles is the worker's copy of one submission's files.
type keptFiles struct {
	ready bool
	// cancel stops the fetch.
	cancel func()
}

func (w *Worker) driverReports() (reports []standalone.DriverReport) {
	for _, key := range slices.SortedFunc(maps.Keys(w.launched), standalone.DriverKey.Compare) {
		reports = append(reports, w.launched[key].DriverReport)
	}
	return reports
}

func (w *Worker) runningDrivers() []standalone.DriverReport {
	return slices.DeleteFunc(w.driverReports(), func(r standalone.DriverReport) bool { return r.Exit != nil })
}

func (w *Worker) keptTokens() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.kept)), func(token string) bool { return !w.kept[token].ready })
}

// withMaster adds the master to the sources of some files. It comes last, to spare its network.
func (w *Worker) withMaster(sources []string) []string {
	return append(slices.Clone(sources), w.registration.Master())
}

func (w *Worker) onKeepFiles(ctx actors.Context, m standalone.KeepFiles) {
	if !w.registration.FromMaster(ctx) {
		return
	}
	if earlier := w.kept[m.Driver.Token]; earlier != nil {
		earlier.cancel()
	}
	files, keeper, sources := &keptFiles{}, w.config.Drivers, w.withMaster(m.Sources)
	w.kept[m.Driver.Token], files.cancel = files, ctx.Go(func(work context.Context) any {
		return filesFetched{m.Driver.Token, files, keeper.Keep(work, m.Driver, sources)}
	})
}

func (w *Worker) onFilesFetched(ctx actors.Context, m filesFetched) {
	if w.kept[m.token] != m.files { // released, or asked for again
		return
	}
	answer := standalone.FilesKept{Token: m.token}
	if m.files.ready = m.err == nil; !m.files.ready {
		answer.Error = m.err.Error()
		delete(w.kept, m.token)
	}
	w.registration.Tell(ctx, answer)
}

func (w *Worker) onReleaseFiles(ctx actors.Context, m standalone.ReleaseFiles) {
	if !w.registration.FromMaster(ctx) {
		return
	}
	if files := w.kept[m.Token]; files != nil {
		files.cancel()
		delete(w.kept, m.Token)
	}
	keeper := w.config.Drivers
	ctx.Go(func(context.Context) any {
		keeper.Release(m.Token)
		return nil
	})
}

func (w *Worker) onLaunchDriver(ctx actors.Context, m standalone.LaunchDriver) {
	if !w.registration.FromMaster(ctx) {
		return
	}
	p := &driverProcess{DriverReport: standalone.DriverReport{DriverKey: m.DriverKey, Driver: m.Driver, Term: w.registration.Term()}}
	if w.launched[m.DriverKey] = p; w.draining { // the master has yet to hear of the drain
		w.onDriverExited(ctx, standalone.DriverExited{DriverKey: m.DriverKey, Exit: standalone.DriverExit{Code: -1, Reason: "its worker is draining", NeverRan: true}})
		return
	}
	ctx.Log().Info().Msgf("starting attempt %d at the driver of %s", m.Attempt, m.App)
	m.Sources = w.withMaster(m.Sources)
	p.kill = w.config.Drivers.LaunchDriver(ctx, m, w.config.Masters)
}

func (w *Worker) onKillDriver(ctx actors.Context, m standalone.KillDriver) {
	if p := w.launched[m.DriverKey]; p != nil && p.Exit == nil && w.registration.FromMaster(ctx) {
		p.kill(m.AtOnce)
	}
}

// killDrivers gives no time to clean up, since a driver that is asked to end might exit with 0.
func (w *Worker) killDrivers(reason string) {
	for _, running := range w.runningDrivers() {
		p := w.launched[running.DriverKey]
		p.killReason = reason
		p.kill(true)
	}
}

func (w *Worker) onDriverExited(ctx actors.Context, m standalone.DriverExited) {
	p := w.launched[m.DriverKey]
	m.Exit.Reason = cmp.Or(p.killReason, m.Exit.Reason)
	p.Exit = &m.Exit
	ctx.Log().Info().Msgf("attempt %d at the driver of %s ended: %s", m.Attempt, m.App, m.Exit.Reason)
	w.registration.Tell(ctx, standalone.DriverStateChanged(m))
	w.stopIfDrained(ctx)
}

func (w *Worker) onForgetDriver(ctx actors.Context, m standalone.ForgetDriver) {
	if p := w.launched[m.DriverKey]; p != nil && p.Exit != nil && w.registration.FromMaster(ctx) {
		delete(w.launched, m.DriverKey)
		w.stopIfDrained(ctx)
	}
}

// driversDrained waits for a master to hear of each driver's end, while the drain has time left.
func (w *Worker) driversDrained() bool {
	return len(w.launched) == 0 || w.overdue && len(w.runningDrivers()) == 0
}
