package app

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

func (d *Driver) addListeners(config *backend.Config) {
	if d.probe != nil && d.probe.Listen != nil {
		config.Listeners = append(config.Listeners, d.probe.Listen)
	}
	if d.settings.Progress && term.IsTerminal(int(os.Stderr.Fd())) {
		d.progress = ui.NewProgress(os.Stderr)
		config.Listeners, d.closers = append(config.Listeners, d.progress.Listen), append(d.closers, d.progress)
	}
}

// addMonitor adds the event log and the pages, if either is wanted.
func (d *Driver) addMonitor(config *backend.Config) (err error) {
	s := d.settings
	if s.EventLog+s.EventLogDir == "" && !s.UI {
		return nil
	}
	wanted := ui.MonitorConfig{Application: d.describeForMonitor(config.Tasks), EventLog: s.EventLog, Simulated: s.Master.Kind == settings.Sim, Log: d.log}
	if s.EventLogDir != "" {
		wanted.EventLog = filepath.Join(s.EventLogDir, wanted.Application.ID+".jsonl")
	} else if wanted.Simulated { // so that a replay writes the same log
		wanted.Application.ID = fmt.Sprint("sim-", s.Seed)
	}
	if pages := s.Pages; s.UI {
		pages.DriverLog, pages.Refresh = &d.logTail, func() { d.showAccumulators(false) }
		if wanted.Pages = &pages; net.ParseIP(pages.Host).IsUnspecified() { // so that a master's link works wherever the driver can be reached
			pages.Advertise = d.driverHost()
		}
	}
	if d.monitor, err = ui.NewMonitor(wanted); err != nil {
		return err
	}
	config.Listeners, d.closers = append(config.Listeners, d.monitor.Listen), append(d.closers, d.monitor)
	if config.Prepare = append(config.Prepare, d.monitor.Attach); s.UI {
		config.Prepare = append(config.Prepare, d.servePages)
	}
	return nil
}

func (d *Driver) describeForMonitor(tasks backend.EndpointConfig) ui.Application {
	s := d.settings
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

func (d *Driver) showAccumulators(final bool) {
	if d.monitor != nil {
		d.Graph.Driver.Accumulators.Show(final, d.monitor.ShowAccumulator)
	}
}

// servePages fails the application only if its user has asked for a certain address.
// Otherwise the jobs matter more than their pages.
func (d *Driver) servePages(_ context.Context, schedulers *backend.Driver) (err error) {
	s := d.settings
	switch schedulers.UI, err = d.monitor.Serve(); {
	case err != nil && s.Given["ui.host"]+s.Given["ui.port"] != "":
		return settings.Invalid(fmt.Errorf("settings ui.host and ui.port: %w", err))
	case err != nil:
		d.log.Warn().Msgf("the application has no pages: %v", err)
	case s.LogLevel == zerolog.WarnLevel && term.IsTerminal(int(os.Stderr.Fd())):
		fmt.Fprintln(os.Stderr, "vonk: watch the jobs at", schedulers.UI)
	default:
		d.log.Info().Msgf("watch the jobs at %s", schedulers.UI)
	}
	return nil
}
