package kubernetes

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/launcher"
	"github.com/vonk/vonk/executor"
)

// What the manifest of a driver's pod sets, besides launchVariable and addressVariable.
const (
	jobVariable       = "VONK_POD_JOB"
	failuresVariable  = "VONK_POD_FAILURES"
	nameVariable      = "VONK_POD_NAME"
	namespaceVariable = "VONK_POD_NAMESPACE"
)

// runDriver runs one attempt at a submitted driver, with the Master of its executors in this process.
func runDriver(ctx context.Context, workDir, parcelDir string) (none executor.Exit, _ error) {
	failures, err := strconv.Atoi(os.Getenv(failuresVariable))
	if err != nil {
		return none, fmt.Errorf("the pod lacks the annotation %s, which tells attempts apart: cluster deploy mode needs Kubernetes 1.29 or later", failuresAnnotation)
	}
	unpacked, err := os.MkdirTemp(workDir, "parcel-")
	if err != nil {
		return none, err
	}
	driver, err := unpackParcel(parcelDir, unpacked)
	if err != nil {
		return none, fmt.Errorf("cannot unpack what was submitted: %w", err)
	}
	contact, stopMaster, err := startMaster(context.WithoutCancel(ctx))
	if err != nil {
		return none, err
	}
	defer stopMaster()
	exit := launcher.DriverProcess{
		Key:    standalone.DriverKey{App: os.Getenv(jobVariable), Attempt: failures + 1},
		Driver: driver, WorkDir: workDir, Fallback: filepath.Join(workDir, "work"), Output: os.Stderr,
		Place: func(f standalone.DriverFile, path string) error {
			return os.Link(filepath.Join(unpacked, f.Hash), path)
		},
		// The submitter's way to the cluster is not the pod's.
		Settings: map[string]string{
			"master": pods.Scheme, "kubernetes.context": "", "kubernetes.namespace": os.Getenv(namespaceVariable), "kubernetes.driver.pod.name": os.Getenv(nameVariable),
			"driver.host": os.Getenv(addressVariable), "driver.bindAddress": os.Getenv(addressVariable),
		},
		Env: []string{pods.MasterVariable + "=" + contact},
	}.Run(ctx, context.WithoutCancel(ctx))
	if ctx.Err() != nil { // a driver that is asked to end might exit with 0, and not have finished
		return executor.Exit{Code: executor.ExitSignalled, Reason: "its pod was asked to end"}, nil
	}
	return executor.Exit{Code: exit.Code, Reason: exit.Reason}, nil
}

// startMaster returns the value for pods.MasterVariable. stop returns when the executors' pods are deleted.
func startMaster(ctx context.Context) (contact string, stop func(), _ error) {
	ctx, cancel := context.WithCancel(ctx)
	ready, ended := make(chan string, 1), make(chan error, 1)
	log := zerolog.New(zerolog.ConsoleWriter{Out: os.Stderr, NoColor: true}).Level(zerolog.ErrorLevel).With().Timestamp().Logger()
	go func() { ended <- RunMaster(ctx, func(contact string) { ready <- contact }, log) }()
	select {
	case err := <-ended:
		cancel()
		return "", nil, err
	case contact = <-ready:
		return contact, func() {
			cancel()
			if err := <-ended; err != nil {
				log.Error().Msgf("removing the executors' pods: %v", err)
			}
		}, nil
	}
}
