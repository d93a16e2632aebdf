package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/vonk/vonk/backend/daemon"
)

func newStatus() *cobra.Command {
	cmd := &cobra.Command{Use: "status [MASTER_URL]", Short: "List a cluster's workers and applications"}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return withClient(cmd, 0, func(client *daemon.Client, _ []string) error {
		state, err := client.Status(cmd.Context())
		switch {
		case err != nil:
		case *asJSON:
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(state)
		default:
			err = printState(cmd.OutOrStdout(), state)
		}
		return err
	})
}

func printState(out io.Writer, state daemon.MasterState) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if isKubernetes(state.Master) {
		fmt.Fprintln(table, "Master:", state.Master)
	} else {
		printWorkers(table, state)
	}
	fmt.Fprintln(table, "\nAPPLICATION\tNAME\tSTATE\tEXECUTORS\tCORES\tREASON")
	for _, a := range state.Applications {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%s\n", a.ID, printable(a.Name), a.Condition(), a.Executors, a.Cores, printable(a.Reason))
	}
	printAttempts(table, state)
	return table.Flush()
}

func printWorkers(table io.Writer, state daemon.MasterState) {
	if fmt.Fprintf(table, "Master: vonk://%s", state.Master); state.Recovering {
		fmt.Fprint(table, " (recovering)")
	}
	fmt.Fprintln(table, "\n\nWORKER\tSTATE\tPLATFORM\tRACK\tCORES IN USE\tMEMORY IN USE\tRESOURCES IN USE")
	for _, w := range state.Workers {
		condition := "alive"
		if w.Draining {
			condition = "draining"
		}
		var resources []string
		for _, name := range slices.Sorted(maps.Keys(w.Resources)) {
			resources = append(resources, fmt.Sprintf("%s %v of %v", name, w.ResourcesUsed[name], w.Resources[name]))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d of %d\t%s of %s\t%s\n", w.ID, condition, w.Platform, printable(cmp.Or(w.Rack, "-")), w.CoresUsed, w.Cores,
			humanize.IBytes(uint64(w.MemoryUsed)), humanize.IBytes(uint64(w.Memory)), printable(cmp.Or(strings.Join(resources, ", "), "-")))
	}
	if len(state.LostWorkers) > 0 {
		fmt.Fprintln(table, "\nLOST WORKER\tSTATE\tLOST AT\tEXECUTORS LOST\tREASON")
	}
	for _, w := range state.LostWorkers {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\n", w.ID, w.Condition(), w.Lost.Local().Format(time.DateTime), w.Executors, printable(w.Reason))
	}
}

// printable quotes text that has control characters, which could break the table or control
// the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
