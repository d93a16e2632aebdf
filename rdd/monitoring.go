package rdd

import (
	"os"

	"golang.org/x/term"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/ui"
)

func (app *application) addListeners(config *backend.Config) error {
	s := app.settings
	config.Listeners = append(config.Listeners, app.accumulators.listen)
	if app.probe != nil && app.probe.Listen != nil {
		config.Listeners = append(config.Listeners, app.probe.Listen)
	}
	if s.EventLog != "" {
		log, err := ui.NewEventLog(s.EventLog, s.AppName, s.Master.URL, app.log)
		if err != nil {
			return err
		}
		config.Listeners, app.closers = append(config.Listeners, log.Listen), append(app.closers, log)
	}
	if s.Progress && term.IsTerminal(int(os.Stderr.Fd())) {
		app.progress = ui.NewProgress(os.Stderr)
		config.Listeners, app.closers = append(config.Listeners, app.progress.Listen), append(app.closers, app.progress)
	}
	return nil
}
