package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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

	"github.com/vonk/vonk/backend/standalone"
	"github.com/vonk/vonk/rpcenv"
)

const answerWithin = 10 * time.Second

// masterArgument adds --master, and returns a function that takes the master's
// URL from that or from the first argument.
func masterArgument(cmd *cobra.Command, others int) func(args []string) (masters, rest []string, _ error) {
	url := cmd.Flags().String("master", fmt.Sprint("vonk://127.0.0.1:", standalone.DefaultPort), "the master's `URL`, if it is not the first argument")
	cmd.Args = arguments(others, others+1)
	return func(args []string) (masters, rest []string, err error) {
		if len(args) > others {
			*url, args = args[0], args[1:]
		}
		masters, err = standalone.ParseURL(*url)
		return masters, args, err
	}
}

// askLeader returns the answer of the first master that is not a standby, and its address.
func askLeader[R any](ctx context.Context, masters []string, question any) (answer R, leader string, _ error) {
	env, err := rpcenv.New(rpcenv.Config{})
	if err != nil {
		return answer, "", err
	}
	defer env.Close(ctx)
	var failures []string
	for _, address := range masters {
		var reply any
		client, err := env.Dial(address, standalone.MasterName)
		if err == nil {
			reply, err = rpcenv.Ask[any](ctx, client, question, answerWithin)
		}
		if answer, leads := reply.(R); leads {
			return answer, address, nil
		} else if err == nil {
			err = fmt.Errorf("master at %s: it is a standby", address)
		}
		failures = append(failures, err.Error())
	}
	return answer, "", errors.New("cannot ask the " + strings.Join(failures, "; nor the "))
}

func newStatus() *cobra.Command {
	cmd := &cobra.Command{Use: "status [MASTER_URL]", Short: "List a cluster's workers and applications"}
	findMasters := masterArgument(cmd, 0)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		masters, _, err := findMasters(args)
		if err != nil {
			return err
		}
		state, leader, err := askLeader[standalone.MasterState](cmd.Context(), masters, standalone.RequestMasterState{})
		switch state.Master = leader; {
		case err != nil:
		case *asJSON:
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(state)
		default:
			err = printState(cmd.OutOrStdout(), state)
		}
		return failed(err)
	}
	return cmd
}

func printState(out io.Writer, state standalone.MasterState) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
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
	fmt.Fprintln(table, "\nAPPLICATION\tNAME\tSTATE\tEXECUTORS\tCORES\tREASON")
	for _, a := range state.Applications {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%s\n", a.ID, printable(a.Name), a.State, a.Executors, a.Cores, printable(a.Reason))
	}
	return table.Flush()
}

// printable keeps a user's text from breaking the table or driving the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

func newKill() *cobra.Command {
	cmd := &cobra.Command{Use: "kill [MASTER_URL] APPLICATION", Short: "End an application, by the id that vonk status shows"}
	findMasters := masterArgument(cmd, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		masters, args, err := findMasters(args)
		if err != nil {
			return err
		}
		response, _, err := askLeader[standalone.KillApplicationResponse](cmd.Context(), masters, standalone.KillApplication{App: args[0]})
		if err == nil && response.Error != "" {
			err = errors.New(response.Error)
		}
		return failed(err)
	}
	return cmd
}
