package daemon

import (
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/backend/internal/kubernetes"
	"github.com/vonk/vonk/backend/internal/remote"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/submitter"
)

// Client is the vonk command's connection to a standalone cluster or to Kubernetes. It is for one goroutine.
type Client struct {
	cluster    remote.Cluster
	submit     func(context.Context, cluster.Submission, remote.Program) (string, error)
	disconnect func(context.Context) error
	log        zerolog.Logger
}

// NewClient returns a client of the cluster that a submission's Masters or Pods name. The log gets warnings.
// Call Close when done.
func NewClient(to cluster.Submission, log zerolog.Logger) (*Client, error) {
	if len(to.Masters) == 0 {
		return newKubernetesClient(to.Pods, log)
	}
	masters, err := submitter.New(to.Masters, log)
	if err != nil {
		return nil, err
	}
	submit := func(ctx context.Context, s cluster.Submission, program remote.Program) (string, error) {
		return masters.Submit(ctx, describeDriver(s), program)
	}
	return &Client{masters, submit, masters.Close, log}, nil
}

func newKubernetesClient(where cluster.PodSettings, log zerolog.Logger) (*Client, error) {
	jobs, err := kubernetes.NewJobs(where, log)
	if err != nil {
		return nil, err
	}
	submit := func(ctx context.Context, s cluster.Submission, program remote.Program) (string, error) {
		return jobs.Submit(ctx, kubernetes.Submission{Driver: describeDriver(s), DriverPod: s.DriverPod, Executors: s.Pods}, program)
	}
	return &Client{jobs, submit, func(context.Context) error { return nil }, log}, nil
}

func describeDriver(s cluster.Submission) standalone.DriverDescription {
	app := s.Application
	d := standalone.DriverDescription{
		Name: app.Name, Platform: app.Platform, Args: app.Args, Env: app.Env, Settings: app.Settings,
		Cores: s.Cores, Memory: s.Memory, MaxAttempts: s.MaxAttempts,
		ExecutorCores: app.ExecutorCores, ExecutorMemory: app.ExecutorMemory, ExecutorResources: app.ExecutorResources,
	}
	d.Dir, _ = os.Getwd() // a folder that is gone is one that the driver's machine lacks too
	for _, f := range app.Files {
		d.Files = append(d.Files, standalone.DriverFile{Setting: standalone.SideFilesSetting, Name: f.Name, Path: f.Path})
	}
	for _, key := range slices.Sorted(maps.Keys(s.SettingFiles)) {
		d.Files = append(d.Files, standalone.DriverFile{Setting: key, Name: filepath.Base(s.SettingFiles[key]), Path: s.SettingFiles[key]})
	}
	return d
}

// Close ends the connections.
func (c *Client) Close(ctx context.Context) error { return c.disconnect(ctx) }

// Submit has the cluster launch a driver, and returns the application's id. It calls program with the
// platform, such as linux/amd64, for the path of the binary. An empty path stands for the cluster's own
// vonk command. An application that has a Platform already is refused if no machine has that platform.
func (c *Client) Submit(ctx context.Context, s cluster.Submission, program func(platform string) (string, error)) (string, error) {
	return c.submit(ctx, s, program)
}

// Status lists the applications, and the workers of a standalone cluster.
func (c *Client) Status(ctx context.Context) (MasterState, error) { return c.cluster.State(ctx, "") }

// Kill ends an application.
func (c *Client) Kill(ctx context.Context, application string) error {
	return c.cluster.Kill(ctx, application)
}

// Wait returns when an application has ended, with an error unless it has succeeded. It outlasts a change
// of master.
func (c *Client) Wait(ctx context.Context, application string) error {
	return remote.Wait(ctx, c.cluster, application, c.log)
}

// Logs writes the output of each attempt at an application's driver to out, and says on notes where each
// starts. With follow, it goes on until the application has ended.
func (c *Client) Logs(ctx context.Context, application string, follow bool, out, notes io.Writer) error {
	return remote.Logs(ctx, c.cluster, application, follow, out, notes, c.log)
}
