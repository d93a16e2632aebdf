package rdd

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/ui"
	"github.com/vonk/vonk/backend/ui/status"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// monitor is the event log and the pages' store, as far as they are wanted.
type monitor struct {
	listeners []func(actors.Event)
	// system is nil until the driver has one.
	system *actors.System
	// latest is the time of a simulation's latest event. It stands for the present there,
	// since stopping runs the clock on through time-outs that nobody waits for.
	latest atomic.Pointer[time.Time]
}

func (m *monitor) now() time.Time {
	if latest := m.latest.Load(); latest != nil {
		return *latest
	}
	return m.system.Now()
}

// announce adds an event that only people care about, and so no fault can hang on.
func (m *monitor) announce(event any) {
	for _, listen := range m.listeners {
		listen(actors.Event{Time: m.now(), Value: event})
	}
}

type closerFunc func()

func (f closerFunc) Close() error {
	f()
	return nil
}

func (app *application) addListeners(config *backend.Config) error {
	config.Listeners = append(config.Listeners, app.accumulators.listen)
	if app.probe != nil && app.probe.Listen != nil {
		config.Listeners = append(config.Listeners, app.probe.Listen)
	}
	if app.settings.Progress && term.IsTerminal(int(os.Stderr.Fd())) {
		app.progress = ui.NewProgress(os.Stderr)
		config.Listeners, app.closers = append(config.Listeners, app.progress.Listen), append(app.closers, app.progress)
	}
	if app.settings.EventLog+app.settings.EventLogDir == "" && !app.settings.UI {
		return nil
	}
	return app.addMonitor(config)
}

func (app *application) addMonitor(config *backend.Config) error {
	s, m := app.settings, &monitor{}
	app.monitor, app.closers = m, append(app.closers, closerFunc(app.announceEnd))
	id, path := fmt.Sprintf("app-%s-%08x", time.Now().Format("20060102150405"), rand.Uint32()), s.EventLog
	if s.EventLogDir != "" {
		path = filepath.Join(s.EventLogDir, id+".jsonl")
	} else if s.Master.Kind == settings.Sim { // so that a replay writes the same log
		id = fmt.Sprint("sim-", s.Seed)
	}
	if path != "" {
		log, err := ui.NewEventLog(path, s.AppName, settings.Redact(s.Master.URL), app.log)
		if err != nil {
			return err
		}
		m.listeners, app.closers = append(m.listeners, log.Listen), append(app.closers, log)
	}
	var store *status.Store
	if retained := s.Retained; s.UI {
		retained.Clock, retained.Refresh = m.now, func() { app.accumulators.show(m, false) }
		store = status.New(retained)
		m.listeners = append(m.listeners, store.Listen)
	}
	if config.Listeners = append(config.Listeners, m.listeners...); s.Master.Kind == settings.Sim {
		config.Listeners = append(config.Listeners, func(e actors.Event) { m.latest.Store(&e.Time) })
	}
	prepare := config.Prepare
	config.Prepare = func(ctx context.Context, d *backend.Driver) error {
		m.system = d.Env.System()
		if m.announce(app.applicationStart(id, config.Tasks)); store != nil {
			if err := app.serveUI(store, d); err != nil {
				return err
			}
		}
		return prepare(ctx, d)
	}
	return nil
}

func (app *application) applicationStart(id string, tasks backend.EndpointConfig) ui.ApplicationStart {
	s := app.settings
	start := ui.ApplicationStart{
		ID: id, Name: s.AppName, Master: settings.Redact(s.Master.URL),
		User: os.Getenv("USER"), GoVersion: runtime.Version(), ExecutorMemory: s.ExecutorMemory, Fair: tasks.Fair, Settings: s.Shown(),
	}
	for _, name := range slices.Sorted(maps.Keys(tasks.Pools)) {
		pool := tasks.Pools[name]
		start.Pools = append(start.Pools, ui.Pool{Name: name, MinShare: pool.MinShare, Weight: max(pool.Weight, 1), Fair: pool.Fair})
	}
	return start
}

func (app *application) announceEnd() {
	if app.monitor.system != nil {
		app.accumulators.show(app.monitor, true)
		app.monitor.announce(ui.ApplicationEnd{})
	}
}
