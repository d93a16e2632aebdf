// Vonk runs the bundled jobs, submits programs, and is the master and the
// workers of a standalone cluster. Run "vonk help" to see how.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/rdd"
	_ "github.com/vonk/vonk/rdd/s3" // the bundled jobs take s3:// paths
)

// failure is an error in carrying out a command, and exits with status 1. Any other error is a
// usage error, and exits with status 2.
type failure struct{ error }

// failed marks an error as a failure, unless an invalid setting caused it.
func failed(err error) error {
	if err == nil || errors.Is(err, rdd.ErrSetting) {
		return err
	}
	return failure{err}
}

func main() {
	rdd.Init()
	err := newRoot().Execute()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "vonk:", err)
	if errors.As(err, &failure{}) {
		os.Exit(1)
	}
	os.Exit(2)
}

func newRoot() *cobra.Command {
	root := group("vonk", "Vonk runs data-parallel Go programs on one machine, on a cluster or in a simulator", "command",
		newRun(), newSim(), newSubmit(), newVet(), newMaster(), newWorker(), newStatus(), newWait(), newLogs(), newKill(), newHistory())
	root.AddCommand(newKubernetesMaster(), newKubernetesPod())
	root.Version, root.SilenceErrors, root.SilenceUsage = version(), true, true
	root.Example = "  vonk run wordcount README.md"
	root.CompletionOptions.HiddenDefaultCmd = true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	return root
}

// group returns a command that only holds subcommands. Without a valid subcommand, its error
// lists them.
func group(use, short, kind string, members ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ArbitraryArgs, RunE: func(cmd *cobra.Command, args []string) error {
		var names []string
		for _, member := range members {
			names = append(names, member.Name())
		}
		problem := "name a " + kind
		if len(args) > 0 {
			problem = fmt.Sprintf("unknown %s %q", kind, args[0])
		}
		return fmt.Errorf("%s: use one of %s (see %s --help)", problem, strings.Join(names, ", "), cmd.CommandPath())
	}}
	cmd.AddCommand(members...)
	return cmd
}

// arguments accepts between least and most arguments. A negative most means no upper limit.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("wrong number of arguments; usage: %s", cmd.UseLine())
		}
		return nil
	}
}

func printTo(cmd *cobra.Command) func(line string) {
	return func(line string) { fmt.Fprintln(cmd.OutOrStdout(), line) }
}

func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	return fmt.Sprintf("%s, %s, %s", info.Main.Version, info.GoVersion, cluster.Platform)
}
