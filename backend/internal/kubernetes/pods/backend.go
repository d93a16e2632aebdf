// Package pods is the driver's side of k8s://. It is apart from package kubernetes so
// that programs link no Kubernetes client.
package pods

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/client"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/rpcenv"
)

const (
	// Scheme starts a master URL.
	Scheme = "k8s://"
	// MasterVariable is the environment variable in which the vonk command gives a program its master,
	// as SECRET@ADDRESS.
	MasterVariable = "VONK_KUBERNETES_MASTER"
	// answerWithin is longer than the master's own time limits for calls to Kubernetes.
	answerWithin = 2 * time.Minute
)

// Backend is the SchedulerBackend of k8s://. The ClientEndpoint talks to the master as it would to a
// standalone master. A second link carries the pod settings, and the master deletes the pods when that
// link ends.
type Backend struct {
	standalone client.Backend
	settings   Settings
	secret     string
	log        zerolog.Logger
	// Start sets master and selector. Either is zero if Start failed before that point.
	master   *rpcenv.Client
	selector string
}

// NewBackend fails unless the vonk command has started a master for this process.
func NewBackend(app standalone.ApplicationDescription, settings Settings, log zerolog.Logger) (*Backend, error) {
	secret, address, found := strings.Cut(os.Getenv(MasterVariable), "@")
	if !found {
		return nil, fmt.Errorf("a program cannot talk to Kubernetes by itself: start it with vonk submit --master %s%s", Scheme, settings.Server)
	}
	return &Backend{standalone: client.Backend{Masters: []string{address}, Application: app}, settings: settings, secret: secret, log: log}, nil
}

// Configure implements backend.SchedulerBackend.
func (b *Backend) Configure(node *rpcenv.Config, _ *blocks.Config) { node.Secret = b.secret }

// Start implements backend.SchedulerBackend. It returns when Kubernetes has said
// that it would accept the pods.
func (b *Backend) Start(ctx context.Context, d *backend.Driver) (err error) {
	if b.master, err = d.Env.Dial(b.standalone.Masters[0], standalone.MasterName); err != nil {
		return err
	}
	request := Prepare{Application: b.standalone.Application, Settings: b.settings}
	request.Application.Driver = d.Env.Address()
	reply, err := rpcenv.Ask[Prepared](ctx, b.master, request, answerWithin)
	if err != nil {
		return fmt.Errorf("asking for pods: %w", err)
	} else if reply.Error != "" {
		return errors.New(reply.Error)
	}
	b.selector = reply.Selector
	return b.standalone.Start(ctx, d)
}

// Stop implements backend.SchedulerBackend. It waits for the pods to be deleted: in
// a container, the master ends with the driver.
func (b *Backend) Stop(ctx context.Context) error {
	err := b.standalone.Stop(ctx)
	if b.selector == "" {
		return err
	}
	// A master that answers has itself reported what it could not delete.
	if _, lost := rpcenv.Ask[Released](ctx, b.master, Release{}, answerWithin); lost != nil {
		b.log.Warn().Msgf("pods or a Secret may be left; run kubectl delete pods,secrets -l %s in their namespace, because the process that keeps them did not answer: %v", b.selector, lost)
	}
	return err
}
