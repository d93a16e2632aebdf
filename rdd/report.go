package rdd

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

// reportReader returns where the report's text goes, or nil.
func (app *application) reportReader() io.Writer {
	switch {
	case app.probe != nil:
		return app.probe.Report
	case app.settings.LogLevel >= zerolog.ErrorLevel:
		return nil
	}
	return os.Stderr
}

// newRecorder makes one even without a plan, since Inject can come at any time.
func (app *application) newRecorder() error {
	s := app.settings
	for _, path := range s.Reports {
		if err := report.Check(path); err != nil {
			return settings.Invalid(fmt.Errorf("setting faults.report: %w", err))
		}
	}
	if app.reportReader() == nil && len(s.Reports) == 0 {
		return nil
	}
	config := report.Config{App: s.AppName, Master: s.Master.URL, Planned: len(app.plan) > 0, Timeout: s.NetworkTimeout}
	if s.Master.Kind == settings.Sim {
		config.Seed = &s.Seed
	}
	app.recorder = report.NewRecorder(config)
	return nil
}

// addRecorder leaves the messages of a simulation to its trace, which has every node's.
func (app *application) addRecorder(config *backend.Config) {
	if app.recorder == nil {
		return
	}
	config.Listeners = append(config.Listeners, app.recorder.Listen)
	if app.settings.Master.Kind != settings.Sim {
		config.Prepare = append(config.Prepare, func(_ context.Context, d *backend.Driver) error {
			d.Env.System().Overhear(app.recorder.Overhear)
			return nil
		})
	}
}

// report writes a file that was asked for even if there was no fault, so that an
// earlier run's is not taken for this one's.
func (app *application) report() (err error) {
	plan, paths := app.faults.Plan(), app.settings.Reports
	if app.recorder == nil || len(plan)+len(paths) == 0 {
		return nil
	}
	var baselines []time.Duration
	if app.probe != nil {
		baselines = app.probe.Baselines
	}
	finished := app.recorder.Finish(plan, baselines)
	if reader := app.reportReader(); reader != nil && len(plan) > 0 {
		err = finished.WriteText(reader)
	}
	for _, path := range paths {
		err = errors.Join(err, finished.Save(path))
	}
	if err != nil {
		return fmt.Errorf("recovery report: %w", err)
	}
	return nil
}
