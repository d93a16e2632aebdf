package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/backend/daemon"
	"github.com/vonk/vonk/backend/ui"
	"github.com/vonk/vonk/rdd/deploy"
)

const (
	deployModeKey = "submit.deployMode"
	superviseKey  = "driver.supervise"
)

// deployShorthands are like shorthands, for the commands that can hand a driver to a cluster.
var deployShorthands = []shorthand{
	{"deploy-mode", deployModeKey, "where the driver runs, as a `MODE`: client, on this machine, or cluster (default client)"},
	{"driver-memory", "driver.memory", "the memory of a driver on the cluster, as a `SIZE` (default 1g)"},
	{"driver-cores", "driver.cores", "give a driver on the cluster `N` cores (default 1)"},
}

// addDeployFlags is addSettingFlags with the flags of cluster deploy mode.
func addDeployFlags(flags *pflag.FlagSet) func(name string) (map[string]string, error) {
	supervise := flags.Bool("supervise", false, "have the cluster start the driver again if it fails or is lost")
	settings := addSettingFlags(flags, true, deployShorthands...)
	return func(name string) (map[string]string, error) {
		given, err := settings(name)
		if err != nil {
			return nil, err
		}
		if flags.Lookup("supervise").Changed {
			given[superviseKey] = fmt.Sprint(*supervise)
		}
		for key, usual := range map[string]string{deployModeKey: "client", superviseKey: "false"} {
			if strings.EqualFold(strings.TrimSpace(given[key]), usual) { // a program of the first release knows neither
				delete(given, key)
			}
		}
		return given, nil
	}
}

// asksForCluster is also true of settings that are wrong, so that handOver reports them.
func asksForCluster(settings map[string]string) bool {
	_, mode := settings[deployModeKey]
	_, supervise := settings[superviseKey]
	return mode || supervise
}

// handOver has the cluster launch a driver, and prints the application's id. The platform is empty unless
// the program is already built.
func handOver(cmd *cobra.Command, settings map[string]string, args []string, platform string, program func(platform string) (string, error)) error {
	submission, err := deploy.Describe(settings)
	if err != nil {
		return failed(err)
	}
	submission.Application.Args, submission.Application.Platform = args, platform
	client, err := daemon.NewClient(submission, ui.NewLogger(zerolog.WarnLevel))
	if err != nil {
		return failed(err)
	}
	defer client.Close(cmd.Context())
	ctx, stop := untilSignal(cmd.Context())
	defer stop()
	id, err := client.Submit(ctx, submission, program)
	if err == nil {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), id)
	}
	return failed(err)
}

// handOverJob hands over a bundled job. Where this binary cannot run, and in pods, the cluster's own vonk
// command runs the job.
func handOverJob(cmd *cobra.Command, settings map[string]string) error {
	// The command's own defaults would beat these two, if they only came with the other settings.
	args := []string{"run", cmd.Name(), "--name=" + settings["app.name"], "--conf=ui.enabled=" + settings["ui.enabled"]}
	positional, own := cmd.Flags().Args(), cmd.LocalFlags()
	err := cmd.Flags().ParseAll(os.Args[1:], func(flag *pflag.Flag, value string) error {
		if own.Lookup(flag.Name) != nil {
			args = append(args, "--"+flag.Name+"="+value)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return handOver(cmd, settings, append(append(args, "--"), positional...), "", func(platform string) (string, error) {
		if platform != cluster.Platform || isKubernetes(settings["master"]) {
			return "", nil
		}
		return os.Executable()
	})
}
