// Package app starts and stops the two kinds of process in an application: a [Driver], which runs
// the user's main program and the schedulers, and an [Executor], which runs tasks.
package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/backend/faultlab"
	"github.com/vonk/vonk/backend/ui"
	"github.com/vonk/vonk/backend/ui/report"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/option"
	"github.com/vonk/vonk/rdd/internal/probe"
	"github.com/vonk/vonk/rdd/internal/resources"
	"github.com/vonk/vonk/rdd/internal/running"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// stopWithin bounds how long Stop waits for executors. It is a little more than
// a worker gives a process before it kills the process.
const stopWithin = 12 * time.Second

// localStopWithin bounds the wait for tasks in this process that ignore their kill.
const localStopWithin = 2 * time.Second

// Driver is a running application.
type Driver struct {
	// Graph holds the application's datasets, and what they need of the driver.
	Graph *lineage.Graph

	settings *settings.Settings
	log      zerolog.Logger
	// logTail is the end of the driver's log, for its pages.
	logTail ui.LogTail
	// faultPlan is the plan that the application started with.
	faultPlan fault.Plan
	faults    *faultlab.Lab
	// recorder is nil if no one could read a recovery report.
	recorder *report.Recorder
	// finishedReport is nil while the recorder still takes events.
	finishedReport *report.Report
	// monitor is nil if there are no pages and no event log.
	monitor *ui.Monitor
	// probe is nil unless an option has set it.
	probe    *probe.Probe
	progress *ui.Progress
	closers  closers
	// stopErr is the result of the one shutdown.
	stopOnce sync.Once
	stopErr  error
}

// StartDriver returns once the application runs or, on a cluster, once a master has accepted it.
func StartDriver(ctx context.Context, chosen option.Chosen) (*Driver, error) {
	s, err := resolveSettings(chosen.Settings)
	if err != nil {
		return nil, err
	}
	if s.Deploy.InCluster {
		return nil, settings.Invalid(errors.New("a program cannot move its own driver: start it with vonk submit --deploy-mode cluster"))
	}
	d := &Driver{settings: s, probe: chosen.Probe}
	if d.log = ui.NewLogger(s.LogLevel, &d.logTail); d.probe != nil && d.probe.Log != nil {
		d.log = d.log.Output(d.probe.Log)
	}
	d.Graph = &lineage.Graph{Settings: s, Log: d.log, Resources: resources.NewSet(d.log), Driver: &lineage.Driver{}}
	d.Graph.Driver.Actions.AfterEach = d.afterAction
	if d.faultPlan, err = loadFaultPlan(s, chosen.Plan); err != nil {
		return nil, err
	}
	if err := d.startSchedulers(ctx); err != nil {
		return nil, cmp.Or(err, d.closers.closeAll(), d.closeJournal(false))
	}
	if d.probe != nil {
		d.probe.Driver, d.probe.Settings, d.probe.Resources = d.Graph.Driver.Schedulers, s, d.Graph.Resources
		d.probe.EndFaults = d.endFaults
	}
	return d, nil
}

// resolveSettings lays the chosen settings over what vonk submit has set.
func resolveSettings(chosen map[string]string) (*settings.Settings, error) {
	given := map[string]string{"app.name": filepath.Base(os.Args[0])}
	if submitted := os.Getenv(cluster.SettingsVariable); submitted != "" {
		var values map[string]string
		if err := json.Unmarshal([]byte(submitted), &values); err != nil {
			return nil, fmt.Errorf("reading %s: %w", cluster.SettingsVariable, err)
		}
		for key, value := range values {
			given[settings.Key(key)] = value
		}
	}
	maps.Copy(given, chosen)
	return settings.Parse(given)
}

func (d *Driver) afterAction() {
	d.showAccumulators(false)
	if d.progress != nil {
		d.progress.Settle()
	}
}

// Stop is StopWithError for a program that does not say how it went. The last action decides, or a panic.
func (d *Driver) Stop() error {
	if isPanicking() {
		return d.StopWithError(errors.New("the program has panicked"))
	}
	return d.StopWithError(d.Graph.Driver.Actions.LastError())
}

// StopWithError ends the application and removes its temporary files. A nil failure says that the
// application has succeeded. It is safe to call twice, or concurrently, and the first call counts.
func (d *Driver) StopWithError(failure error) error {
	d.stopOnce.Do(func() { d.stopErr = d.shutDown(failure) })
	return d.stopErr
}

func (d *Driver) shutDown(failure error) error {
	state := d.Graph.Driver
	state.Schedulers.Failure = failure
	wasBusy := state.Actions.Stop()

	timeout := stopWithin
	if d.settings.Master.Kind == settings.Local {
		timeout = localStopWithin
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if d.settings.Master.Kind == settings.Sim { // real time means nothing in a simulation
		ctx = context.WithoutCancel(ctx)
	}
	d.faults.Close()
	if d.recorder != nil {
		if d.recorder.Stopping(); failure != nil {
			d.recorder.Fail(failure)
		}
	}
	err := state.Schedulers.Stop(ctx, running.ErrStopped)
	state.Actions.Wait()
	d.showAccumulators(true)
	return errors.Join(err, d.Graph.Resources.Close(), state.Checkpoints.RemoveAll(), d.closers.closeAll(), d.writeReport(), d.closeJournal(failure == nil && !wasBusy))
}

// closers holds what a process must close when it ends.
type closers []io.Closer

func (c *closers) closeAll() (err error) {
	for _, closer := range *c {
		err = errors.Join(err, closer.Close())
	}
	return err
}
