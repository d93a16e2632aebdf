package ui

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/vonk/vonk/backend/internal/monitor/clusterpages"
	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/pages"
	"github.com/vonk/vonk/backend/internal/monitor/rest"
	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/backend/internal/monitor/web"
)

// How much the pages keep, unless a PagesConfig says otherwise.
const (
	DefaultRetainedJobs   = status.DefaultJobs
	DefaultRetainedStages = status.DefaultStages
	DefaultRetainedTasks  = status.DefaultTasks
)

const portTries = 100

// PagesConfig describes an application's pages.
type PagesConfig struct {
	// Host is the address to listen on. Advertise is the address to use in links, if that is different.
	Host, Advertise string
	// Port is the first of 100 ports to try. Zero takes any free port.
	Port int
	// These are the most jobs, stages and tasks to keep. Zero takes the default.
	RetainedJobs, RetainedStages, RetainedTasks int
	// DriverLog, if set, is shown as the driver's log.
	DriverLog *LogTail
	// Refresh, if set, is called before accumulators are read. It should call ShowAccumulator with their
	// current values.
	Refresh func()
}

// Serve starts the pages, after Attach, and returns their URL.
func (m *Monitor) Serve() (url string, err error) {
	p := m.config.Pages
	if p == nil || m.driver == nil {
		return "", errors.New("to serve pages, a monitor needs a PagesConfig and a driver")
	}
	config := web.Config{Host: p.Host, Advertise: p.Advertise, Port: p.Port, Tries: portTries, Routes: m.routes(), Metrics: rest.Metrics(m.store)}
	if m.server, err = web.Serve(config); err != nil {
		return "", err
	}
	return m.server.URL(), nil
}

func (m *Monitor) routes() http.Handler {
	processes := clusterpages.NewProcesses(m.config.Application.Name, &cmp.Or(m.config.Pages.DriverLog, &LogTail{}).tail)
	// The application's id would not do as the instance, since simulations of one seed share an id.
	config := pages.Config{DriverLinks: clusterpages.DriverLinks, Instance: rand.Text()}
	config.Farewell = &layout.Farewell{Command: historyCommand(m.config.EventLog), KeptByWorker: m.kept != nil}
	// The pages of a simulation do not reach executors, since a request over the simulated network would
	// change the run.
	if !m.config.Simulated {
		processes.Attach(m.driver.Env)
		config.ExecutorLinks = clusterpages.ExecutorLinks
	}
	routes := http.NewServeMux()
	routes.Handle("/", pages.New(m.store, config))
	processes.Mount(routes)
	rest.Mount(routes, rest.SingleApp(m.store))
	return routes
}

// historyCommand gives the command that shows an event log's pages, if there is a log.
func historyCommand(eventLog string) string {
	if eventLog == "" {
		return ""
	}
	if absolute, err := filepath.Abs(eventLog); err == nil {
		eventLog = absolute
	}
	if regexp.MustCompile(`[^\w/.-]`).MatchString(eventLog) {
		eventLog = "'" + strings.ReplaceAll(eventLog, "'", `'\''`) + "'"
	}
	return "vonk history " + eventLog
}
