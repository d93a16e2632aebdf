package rdd

import (
	"fmt"
	"net"
	"net/http"
	"os"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/ui/cluster"
	"github.com/vonk/vonk/backend/ui/pages"
	"github.com/vonk/vonk/backend/ui/rest"
	"github.com/vonk/vonk/backend/ui/status"
	"github.com/vonk/vonk/backend/ui/web"
	"github.com/vonk/vonk/rdd/internal/settings"
)

const uiPortTries = 100

// serveUI fails the application only if its user has asked for a certain address.
// Otherwise the jobs matter more than their pages.
func (app *application) serveUI(store *status.Store, d *backend.Driver) error {
	s := app.settings
	config := web.Config{Host: s.UIHost, Port: s.UIPort, Tries: uiPortTries, Routes: app.routes(store, d), Metrics: rest.Metrics(store)}
	if net.ParseIP(s.UIHost).IsUnspecified() { // so that a master's link works wherever the driver can be reached
		config.Advertise = app.driverHost()
	}
	server, err := web.Serve(config)
	switch {
	case err != nil && s.Given["ui.host"]+s.Given["ui.port"] != "":
		return settings.Invalid(fmt.Errorf("settings ui.host and ui.port: %w", err))
	case err != nil:
		app.log.Warn().Msgf("the application has no pages: %v", err)
		return nil
	case s.LogLevel == zerolog.WarnLevel && term.IsTerminal(int(os.Stderr.Fd())):
		fmt.Fprintln(os.Stderr, "vonk: watch the jobs at", server.URL())
	default:
		app.log.Info().Msgf("watch the jobs at %s", server.URL())
	}
	app.closers, d.UI = append(app.closers, server), server.URL()
	if app.probe != nil {
		app.probe.UI = server.URL()
	}
	return nil
}

func (app *application) routes(store *status.Store, d *backend.Driver) http.Handler {
	routes, processes := http.NewServeMux(), cluster.NewProcesses(app.settings.AppName, &app.logTail)
	config := pages.Config{DriverLinks: cluster.DriverLinks}
	// A reader's request over a simulated network would change the run.
	if app.settings.Master.Kind != settings.Sim {
		processes.Attach(d.Env)
		config.ExecutorLinks = cluster.ExecutorLinks
	}
	routes.Handle("/", pages.New(store, config))
	processes.Mount(routes)
	rest.Mount(routes, rest.Only(store))
	return routes
}
