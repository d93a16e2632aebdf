package daemon

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/backend/internal/standalone"
)

type (
	// MasterState is a snapshot of a master's workers and applications. Its JSON is the output of vonk
	// status --json.
	MasterState = standalone.MasterState
	// WorkerState describes a living worker.
	WorkerState = standalone.WorkerState
	// LostWorker describes a worker that went away without draining.
	LostWorker = standalone.LostWorker
	// ApplicationState describes an application.
	ApplicationState = standalone.ApplicationState
	// DriverState describes an attempt at running a driver on the cluster.
	DriverState = standalone.DriverState
)

// Status asks the leader among the masters of a URL for its workers and applications.
func Status(ctx context.Context, masterURL string) (MasterState, error) {
	client, err := clientOf(masterURL)
	if err != nil {
		return MasterState{}, err
	}
	defer client.Close(ctx)
	return client.Status(ctx)
}

// Kill ends an application, by the ID that Status gives it.
func Kill(ctx context.Context, masterURL, application string) error {
	client, err := clientOf(masterURL)
	if err != nil {
		return err
	}
	defer client.Close(ctx)
	return client.Kill(ctx, application)
}

func clientOf(masterURL string) (*Client, error) {
	masters, err := standalone.ParseURL(masterURL)
	if err != nil {
		return nil, err
	}
	return NewClient(cluster.Submission{Masters: masters}, zerolog.Nop())
}
