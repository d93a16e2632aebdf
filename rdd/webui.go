package rdd

import (
	"fmt"
	"os"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/vonk/vonk/backend/ui/pages"
	"github.com/vonk/vonk/backend/ui/status"
	"github.com/vonk/vonk/backend/ui/web"
	"github.com/vonk/vonk/rdd/internal/settings"
)

const uiPortTries = 100

// serveUI fails the application only if its user has asked for a certain address.
// Otherwise the jobs matter more than their pages.
func (app *application) serveUI(store *status.Store) error {
	s := app.settings
	server, err := web.Serve(web.Config{Host: s.UIHost, Port: s.UIPort, Tries: uiPortTries, Routes: pages.New(store, pages.Config{})})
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
	app.closers = append(app.closers, server)
	if app.probe != nil {
		app.probe.UI = server.URL()
	}
	return nil
}
