package ui

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/monitor/eventlog"
	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/backend/internal/monitor/timeline"
	"github.com/vonk/vonk/backend/internal/monitor/web"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
)

const (
	// maxAccumulatorRunes is how much is kept of an accumulator's value.
	maxAccumulatorRunes = 1000
	// maxErrorRunes is how much is kept of an application's error. The log's last line must fit in the
	// part that the history server reads to list the log.
	maxErrorRunes = 1000
)

type (
	// Application is what the event log and the pages say of an application as a whole.
	Application = eventlog.ApplicationStart
	// Setting is one of the application's settings, with any secret hidden.
	Setting = eventlog.Setting
	// Pool is one of the application's scheduling pools.
	Pool = eventlog.Pool
)

// MonitorConfig describes a Monitor.
type MonitorConfig struct {
	Application Application
	// EventLog is the path of the event log, or empty for none.
	EventLog string
	// Pages is nil if no pages are served.
	Pages *PagesConfig
	// Simulated says that the driver runs in the simulator.
	Simulated bool
	// Log gets a warning when the event log drops events or cannot be written.
	Log zerolog.Logger
}

// Monitor writes an application's event log and serves its pages. Each is optional.
type Monitor struct {
	config MonitorConfig
	// Each of these is nil if it is turned off, or has not been set up yet.
	log *eventlog.Writer
	// kept is the log from which a worker shows the pages of the driver that it launched, after its end.
	kept   *eventlog.Writer
	store  *status.Store
	server *web.Server
	driver *backend.Driver
	// latest is the time of a simulation's latest event, and is used as the present. The simulated clock
	// is not, because stopping a simulation advances it through time-outs that nobody waits for.
	latest atomic.Pointer[time.Time]
}

// NewMonitor creates the event log.
func NewMonitor(config MonitorConfig) (_ *Monitor, err error) {
	m := &Monitor{config: config}
	if config.EventLog != "" {
		if m.log, err = eventlog.Create(config.EventLog, config.Application.Name, config.Application.Master, config.Log); err != nil {
			return nil, err
		}
	}
	if p := config.Pages; p != nil {
		kept := status.Config{Jobs: p.RetainedJobs, Stages: p.RetainedStages, Tasks: p.RetainedTasks, Clock: m.now, Refresh: p.Refresh}
		if !config.Simulated { // a request over the simulated network would change the run
			kept.Progress = m.fetchProgress
		}
		m.store = status.New(kept)
		if path := os.Getenv(standalone.EventsVariable); path != "" {
			if m.kept, err = eventlog.Create(path, config.Application.Name, config.Application.Master, config.Log); err != nil {
				config.Log.Warn().Msgf("the pages will not outlast the driver: %v", err)
			}
		}
	}
	return m, nil
}

// Attach records the application's start. Add it to backend.Config.Prepare.
func (m *Monitor) Attach(_ context.Context, d *backend.Driver) error {
	m.driver = d
	m.announce(m.config.Application)
	return nil
}

// Listen passes an event to the event log and the pages. Add it to backend.Config.Listeners.
func (m *Monitor) Listen(e actors.Event) {
	if m.record(e); m.config.Simulated {
		m.latest.Store(new(e.Time))
	}
}

// ShowAccumulator records an accumulator's value, cut short if it is long.
func (m *Monitor) ShowAccumulator(id int64, name, value string) {
	m.announce(eventlog.AccumulatorUpdated{ID: id, Name: name, Value: timeline.Clip(value, maxAccumulatorRunes)})
}

// Close records the application's end, finishes the event log and ends the pages. If a page is open in a
// browser, Close first waits for that page to fetch its last state.
func (m *Monitor) Close() (err error) {
	if m.driver != nil {
		m.announce(describeEnd(m.driver.Failure))
	}
	if m.log != nil {
		err = m.log.Close()
	}
	if m.kept != nil {
		_ = m.kept.Close() // the user has not asked for this log, so it cannot fail the application
	}
	if m.server != nil {
		m.server.Finish()
		err = errors.Join(err, m.server.Close())
	}
	return err
}

func describeEnd(failure error) eventlog.ApplicationEnd {
	if failure == nil {
		return eventlog.ApplicationEnd{Outcome: string(status.Succeeded)}
	}
	return eventlog.ApplicationEnd{Outcome: string(status.Failed), Error: timeline.Clip(failure.Error(), maxErrorRunes)}
}

// announce records an event for the event log and the pages only. The event is not published to the
// actors, so it cannot trigger a fault.
func (m *Monitor) announce(event any) { m.record(actors.Event{Time: m.now(), Value: event}) }

func (m *Monitor) record(e actors.Event) {
	if m.log != nil {
		m.log.Listen(e)
	}
	if m.kept != nil {
		m.kept.Listen(e)
	}
	if m.store != nil {
		m.store.Listen(e)
	}
}

func (m *Monitor) fetchProgress(ctx context.Context, address string) (map[task.ID]task.Metrics, error) {
	return executor.FetchProgress(ctx, m.driver.Env, address)
}

func (m *Monitor) now() time.Time {
	if latest := m.latest.Load(); latest != nil {
		return *latest
	}
	return m.driver.Env.System().Now()
}
