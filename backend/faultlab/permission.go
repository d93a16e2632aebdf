package faultlab

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/standalone"
	"github.com/vonk/vonk/rpcenv"
)

const (
	// leaderWithin is as patient as an application that registers.
	leaderWithin = 25 * time.Second
	askEvery     = time.Second
)

// askPermission finds out whether a standalone cluster allows faults. It only
// makes for an early and clear error: the guard is that without --allow-faults,
// workers and executors do not offer the services that land them.
func (l *Lab) askPermission(ctx context.Context) error {
	state, err := l.masterState(ctx)
	for deadline := time.Now().Add(leaderWithin); err != nil && !errors.Is(err, rpcenv.ErrWrongSecret) && time.Now().Before(deadline); {
		if err := actors.Sleep(ctx, askEvery); err != nil {
			return err
		}
		state, err = l.masterState(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot ask %s whether it allows faults: %w", l.config.Master, err)
	}
	var unwilling []string
	if !state.AllowFaults {
		unwilling = append(unwilling, "the master")
	}
	for _, w := range state.Workers {
		if !w.AllowFaults {
			unwilling = append(unwilling, w.ID)
		}
	}
	if n := len(unwilling); n > 3 {
		unwilling = append(unwilling[:3], fmt.Sprint(n-3, " more"))
	} else if n == 0 {
		return nil
	}
	return Refusal{fmt.Errorf("%s obeys a plan only if its master and all its workers were started with --allow-faults, and these were not: %s",
		l.config.Master, strings.Join(unwilling, ", "))}
}

func (l *Lab) masterState(ctx context.Context) (_ standalone.MasterState, failures error) {
	for _, address := range l.masters {
		client, err := l.driver.Env.Dial(address, standalone.MasterName)
		if err != nil {
			return standalone.MasterState{}, err
		}
		state, err := rpcenv.Ask[standalone.MasterState](ctx, client, standalone.RequestMasterState{}, landWithin)
		if _ = client.Close(ctx); err == nil {
			return state, nil
		}
		failures = errors.Join(failures, err)
	}
	return standalone.MasterState{}, failures
}
