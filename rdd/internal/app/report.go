package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/ui/report"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// reportOutput returns where the report's text goes, or nil.
func (d *Driver) reportOutput() io.Writer {
	switch {
	case d.probe != nil:
		return d.probe.Report
	case d.settings.LogLevel >= zerolog.ErrorLevel:
		return nil
	}
	return os.Stderr
}

// newRecorder makes a recorder even without a fault plan, since Inject can come at any time.
func (d *Driver) newRecorder() error {
	s := d.settings
	for _, path := range s.Reports {
		if err := report.Check(path); err != nil {
			return settings.Invalid(fmt.Errorf("setting faults.report: %w", err))
		}
	}
	if d.reportOutput() == nil && len(s.Reports) == 0 {
		return nil
	}
	config := report.Config{App: s.AppName, Master: s.Master.URL, Planned: len(d.faultPlan) > 0, Timeout: s.NetworkTimeout}
	if s.Master.Kind == settings.Sim {
		config.Seed = &s.Seed
	}
	d.recorder = report.NewRecorder(config)
	return nil
}

// addRecorder has the recorder see events and the driver's messages. In a simulation, the recorder
// gets the messages from the trace instead, which covers every node.
func (d *Driver) addRecorder(config *backend.Config) {
	if d.recorder == nil {
		return
	}
	config.Listeners = append(config.Listeners, d.recorder.Listen)
	if d.settings.Master.Kind != settings.Sim {
		config.Prepare = append(config.Prepare, func(_ context.Context, schedulers *backend.Driver) error {
			schedulers.Env.System().Overhear(d.recorder.Overhear)
			return nil
		})
	}
}

func (d *Driver) finishReport() *report.Report {
	var baselines []time.Duration
	if d.probe != nil {
		baselines = d.probe.Baselines
	}
	if d.finishedReport == nil {
		d.finishedReport = d.recorder.Finish(d.faults.Plan(), baselines)
	}
	return d.finishedReport
}

// writeReport writes a file that was asked for even if there was no fault, so that the report
// of an earlier run is not taken for this run's.
func (d *Driver) writeReport() (err error) {
	plan, paths := d.faults.Plan(), d.settings.Reports
	if d.recorder == nil || len(plan)+len(paths) == 0 {
		return nil
	}
	finished := d.finishReport()
	if output := d.reportOutput(); output != nil && len(plan) > 0 {
		err = finished.WriteText(output)
	}
	for _, path := range paths {
		err = errors.Join(err, finished.Save(path))
	}
	if err != nil {
		return fmt.Errorf("recovery report: %w", err)
	}
	return nil
}
