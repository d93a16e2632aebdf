package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

const answerWithin = 10 * time.Second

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
)

// Status asks the leader among the masters of a URL for its workers and applications.
func Status(ctx context.Context, masterURL string) (MasterState, error) {
	state, leader, err := askLeader[MasterState](ctx, masterURL, standalone.RequestMasterState{})
	state.Master = leader
	return state, err
}

// Kill ends an application, by the ID that Status gives it.
func Kill(ctx context.Context, masterURL, application string) error {
	response, _, err := askLeader[standalone.KillApplicationResponse](ctx, masterURL, standalone.KillApplication{App: application})
	if err == nil && response.Error != "" {
		err = errors.New(response.Error)
	}
	return err
}

func askLeader[R any](ctx context.Context, masterURL string, question any) (answer R, leader string, _ error) {
	masters, err := standalone.ParseURL(masterURL)
	if err != nil {
		return answer, "", err
	}
	env, err := rpcenv.New(rpcenv.Config{})
	if err != nil {
		return answer, "", err
	}
	defer env.Close(ctx)
	return standalone.AskLeader[R](ctx, env, masters, question, answerWithin)
}
