package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/backend/daemon"
	"github.com/vonk/vonk/backend/ui"
	"github.com/vonk/vonk/rdd/deploy"
)

// withClient makes a command that talks to a cluster. The master's URL comes from --master or from the first
// argument, and run gets the other arguments.
func withClient(cmd *cobra.Command, others int, run func(client *daemon.Client, args []string) error) *cobra.Command {
	url := cmd.Flags().String("master", fmt.Sprint("vonk://127.0.0.1:", cluster.DefaultPort), "the master's `URL`, if it is not the first argument")
	conf := cmd.Flags().StringArray("conf", nil, "for k8s://, kubernetes.namespace or kubernetes.context as `KEY=VALUE`")
	cmd.Args = arguments(others, others+1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > others {
			*url, args = args[0], args[1:]
		}
		// A script's $id is empty after a submission that failed. The URL must not pass for the id, or the
		// command would ask the default master.
		if others > 0 && (args[0] == "" || strings.Contains(args[0], "://")) {
			return fmt.Errorf("the application's id is missing; usage: %s", cmd.UseLine())
		}
		to, err := findCluster(*url, *conf)
		if err != nil {
			return err
		}
		client, err := daemon.NewClient(to, ui.NewLogger(zerolog.WarnLevel))
		if err != nil {
			return failed(err)
		}
		defer client.Close(cmd.Context())
		return failed(run(client, args))
	}
	return cmd
}

func findCluster(url string, conf []string) (to cluster.Submission, err error) {
	if !isKubernetes(url) {
		to.Masters, err = cluster.ParseURL(url)
		return to, err
	}
	settings := map[string]string{}
	if err := addConf(settings, conf); err != nil {
		return to, err
	}
	settings["master"] = url
	return deploy.Describe(settings)
}

func newKill() *cobra.Command {
	cmd := &cobra.Command{Use: "kill [MASTER_URL] APPLICATION", Short: "End an application, by the id that vonk status shows"}
	return withClient(cmd, 1, func(client *daemon.Client, args []string) error { return client.Kill(cmd.Context(), args[0]) })
}

func newWait() *cobra.Command {
	cmd := &cobra.Command{
		Use: "wait [MASTER_URL] APPLICATION", Short: "Wait for an application's end, and exit with 0 if it succeeded",
		Example: "  id=$(vonk submit --master vonk://10.0.0.1:7077 --deploy-mode cluster ./cmd/report)\n  vonk wait vonk://10.0.0.1:7077 $id",
	}
	return withClient(cmd, 1, func(client *daemon.Client, args []string) error { return client.Wait(cmd.Context(), args[0]) })
}

func newLogs() *cobra.Command {
	cmd := &cobra.Command{Use: "logs [MASTER_URL] APPLICATION", Short: "Print the output of a driver on the cluster, of every attempt"}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on until the application has ended")
	return withClient(cmd, 1, func(client *daemon.Client, args []string) error {
		return client.Logs(cmd.Context(), args[0], *follow, cmd.OutOrStdout(), cmd.ErrOrStderr())
	})
}

// printAttempts lists the attempts of the applications that have not ended.
func printAttempts(table io.Writer, state daemon.MasterState) {
	heading := "\nDRIVER OF\tATTEMPT\tON\tSTATE\tREASON\n"
	for _, d := range state.Drivers {
		if slices.ContainsFunc(state.Applications, func(a daemon.ApplicationState) bool { return a.ID == d.Application && a.Outcome == "" }) {
			fmt.Fprintf(table, "%s%s\t%d\t%s\t%s\t%s\n", heading, d.Application, d.Attempt, d.Worker, d.State, printable(d.Reason))
			heading = ""
		}
	}
}
