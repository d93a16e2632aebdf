package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/vonk/vonk/cmd/jobs"
	"github.com/vonk/vonk/rdd"
)

func newRun() *cobra.Command {
	var members []*cobra.Command
	var settings func(name string) (map[string]string, error)
	for _, job := range jobs.All {
		members = append(members, newJob(job, func(cmd *cobra.Command, body jobs.Body, inputs []string, out string) error {
			given, err := settings(job.Name)
			if err != nil {
				return err
			}
			if asksForCluster(given) {
				return handOverJob(cmd, given)
			}
			if given["resume.dir"] != "" && given["resume.anyCommandLine"] == "" {
				given["resume.anyCommandLine"] = "true" // the bundled jobs pass all their flags to their definitions
			}
			if err := startKubernetesMaster(given); err != nil {
				return failed(err)
			}
			return failed(rdd.Run(func(ctx context.Context, sc *rdd.Context) error {
				return body(ctx, sc, inputs, jobs.Output{Dir: out, Summary: cmd.OutOrStdout()})
			}, options(given)...))
		}))
	}
	cmd := group("run JOB ARG...", "Run a bundled job", "job", members...)
	cmd.Long = `Run a bundled job.

An input is a file, a folder or a glob, on disk or at an s3:// URL. OUT is a
folder that does not exist yet. It gets part-NNNNN files of tab-separated fields,
or in the format that convert is asked for. Without OUT, the job prints a short
summary.

With --deploy-mode cluster, the cluster runs the driver, and the command prints
the application's id.`
	cmd.Example = "  vonk run wordcount README.md\n  vonk run wordcount books/ counts/ --master 'local-cluster[2,1,1024]'"
	settings = addDeployFlags(cmd.PersistentFlags())
	return cmd
}

func newJob(job jobs.Job, run func(cmd *cobra.Command, body jobs.Body, inputs []string, out string) error) *cobra.Command {
	words, inputs := append([]string{job.Name}, job.Inputs...), len(job.Inputs)
	if job.Saves {
		words = append(words, "[OUT]")
	}
	cmd := &cobra.Command{Use: strings.Join(words, " "), Short: job.Summary, Args: arguments(inputs, len(words)-1)}
	body := job.Flags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out := strings.Join(args[inputs:], "")
		if len(args) > inputs && out == "" {
			return errors.New("OUT is empty")
		}
		return run(cmd, body, args[:inputs], out)
	}
	return cmd
}

func options(settings map[string]string) (opts []rdd.Option) {
	for key, value := range settings {
		opts = append(opts, rdd.Set(key, value))
	}
	return opts
}
