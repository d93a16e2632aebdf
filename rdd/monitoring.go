package rdd

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/ui"
	"github.com/vonk/vonk/rdd/internal/settings"
)

func (app *application) addListeners(config *backend.Config) {
	config.Listeners = append(config.Listeners, app.accumulators.listen)
	if app.probe != nil && app.probe.Listen != nil {
		config.Listeners = append(config.Listeners, app.probe.Listen)
	}
	if app.settings.Progress && term.IsTerminal(int(os.Stderr.Fd())) {
		app.progress = ui.NewProgress(os.Stderr)
		config.Listeners, app.closers = append(config.Listeners, app.progress.Listen), append(app.closers, app.progress)
	}
}

// addMonitor adds the event log and the pages, if either is wanted.
func (app *application) addMonitor(config *backend.Config) (err error) {
	s := app.settings
	if s.EventLog+s.EventLogDir == "" && !s.UI {
		return nil
	}
	wanted := ui.MonitorConfig{Application: app.introduce(config.Tasks), EventLog: s.EventLog, Simulated: s.Master.Kind == settings.Sim, Log: app.log}
	if s.EventLogDir != "" {
		wanted.EventLog = filepath.Join(s.EventLogDir, wanted.Application.ID+".jsonl")
	} else if wanted.Simulated { // so that a replay writes the same log
		wanted.Application.ID = fmt.Sprint("sim-", s.Seed)
	}
	if pages := s.Pages; s.UI {
		pages.DriverLog, pages.Refresh = &app.logTail, func() { app.accumulators.show(app.monitor, false) }
		if wanted.Pages = &pages; net.ParseIP(pages.Host).IsUnspecified() { // so that a master's link works wherever the driver can be reached
			pages.Advertise = app.driverHost()
		}
	}
	if app.monitor, err = ui.NewMonitor(wanted); err != nil {
		return err
	}
	config.Listeners, app.closers = append(config.Listeners, app.monitor.Listen), append(app.closers, app.monitor)
	if config.Prepare = append(config.Prepare, app.monitor.Attach); s.UI {
		config.Prepare = append(config.Prepare, app.servePages)
	}
	return nil
}

func (app *application) introduce(tasks backend.EndpointConfig) ui.Application {
	s := app.settings
	a := ui.Application{
		ID: fmt.Sprintf("app-%s-%08x", time.Now().Format("20060102150405"), rand.Uint32()), Name: s.AppName, Master: settings.Redact(s.Master.URL),
		User: os.Getenv("USER"), GoVersion: runtime.Version(), ExecutorMemory: s.ExecutorMemory, Fair: tasks.Fair, Settings: s.Shown(),
	}
	for _, name := range slices.Sorted(maps.Keys(tasks.Pools)) {
		pool := tasks.Pools[name]
		a.Pools = append(a.Pools, ui.Pool{Name: name, MinShare: pool.MinShare, Weight: max(pool.Weight, 1), Fair: pool.Fair})
	}
	return a
}

// servePages fails the application only if its user has asked for a certain address.
// Otherwise the jobs matter more than their pages.
func (app *application) servePages(_ context.Context, d *backend.Driver) (err error) {
	s := app.settings
	switch d.UI, err = app.monitor.Serve(); {
	case err != nil && s.Given["ui.host"]+s.Given["ui.port"] != "":
		return settings.Invalid(fmt.Errorf("settings ui.host and ui.port: %w", err))
	case err != nil:
		app.log.Warn().Msgf("the application has no pages: %v", err)
	case s.LogLevel == zerolog.WarnLevel && term.IsTerminal(int(os.Stderr.Fd())):
		fmt.Fprintln(os.Stderr, "vonk: watch the jobs at", d.UI)
	default:
		app.log.Info().Msgf("watch the jobs at %s", d.UI)
	}
	return nil
}
