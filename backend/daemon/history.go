package daemon

import (
	"cmp"
	"context"
	"fmt"

	"github.com/vonk/vonk/backend/internal/monitor/history"
	"github.com/vonk/vonk/backend/internal/monitor/web"
)

// HistoryConfig describes a history server.
type HistoryConfig struct {
	// Logs is an event log, or a folder of them.
	Logs  string
	Pages Pages
	// Ready, if set, is given the URL of the first page to show.
	Ready func(url string)
}

// RunHistory serves the pages and REST routes of applications from their event logs,
// until ctx ends.
func RunHistory(ctx context.Context, config HistoryConfig) error {
	logs, err := history.Open(config.Logs)
	if err != nil {
		return err
	}
	pages := web.Config{Host: cmp.Or(config.Pages.Host, loopback), Port: config.Pages.Port, Tries: config.Pages.Tries}
	logs.Configure(&pages)
	server, err := web.Serve(pages)
	if err != nil {
		return fmt.Errorf("%w (see --host and --port)", err)
	}
	if config.Ready != nil {
		config.Ready(server.URL() + logs.StartPath())
	}
	<-ctx.Done()
	return server.Close()
}
