package main

import (
	"github.com/spf13/cobra"

	"github.com/vonk/vonk/backend/daemon"
)

func newHistory() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history FILE|DIR",
		Short: "Show applications in a browser, from their event logs",
		Long: `Serve the pages and REST routes of applications from their event logs, and
print where.

Logs may end in .gz or .zst, be cut off, grow, or be added to the folder later.`,
		Example: "  vonk run wordcount README.md --event-log logs/count.jsonl\n  vonk history logs",
		Args:    arguments(1, 1),
	}
	host := cmd.Flags().String("host", "127.0.0.1", "the `ADDRESS` to listen on; off loopback it needs "+daemon.TokenVariable)
	port := cmd.Flags().Uint16("port", 18080, "the `PORT` to listen on; by default the first free one from there")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		config := daemon.HistoryConfig{Logs: args[0], Pages: daemon.Pages{Host: *host, Port: int(*port)}, Ready: printTo(cmd)}
		if !cmd.Flags().Changed("port") {
			config.Pages.Tries = uiTries
		}
		return failed(daemon.RunHistory(ctx, config))
	}
	return cmd
}
