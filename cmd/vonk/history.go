package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/vonk/vonk/backend/ui/history"
	"github.com/vonk/vonk/backend/ui/web"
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
	host := cmd.Flags().String("host", "127.0.0.1", "the `ADDRESS` to listen on; off loopback it needs "+web.TokenVariable)
	port := cmd.Flags().Uint16("port", 18080, "the `PORT` to listen on; by default the first free one from there")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		logs, err := history.Open(args[0])
		if err != nil {
			return failed(err)
		}
		config := web.Config{Host: *host, Port: int(*port)}
		if logs.Show(&config); !cmd.Flags().Changed("port") {
			config.Tries = uiTries
		}
		server, err := web.Serve(config)
		if err != nil {
			return failed(fmt.Errorf("%w (see --host and --port)", err))
		}
		fmt.Fprintln(cmd.OutOrStdout(), server.URL()+logs.Front())
		<-ctx.Done()
		return failed(server.Close())
	}
	return cmd
}
