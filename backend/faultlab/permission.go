package faultlab

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

const (
	// leaderWithin is as long as an application waits to register with a master.
	leaderWithin = 25 * time.Second
	askEvery     = time.Second
)

// askPermission finds out whether a standalone cluster allows faults. Its only purpose is an early and
// clear error. The real guard is that without --allow-faults, workers and executors do not offer the
// services that apply faults.
func (l *Lab) askPermission(ctx context.Context) error {
	state, err := l.masterState(ctx)
	for deadline := time.Now().Add(leaderWithin); err != nil && !errors.Is(err, rpcenv.ErrWrongSecret) && time.Now().Before(deadline); {
		if err := actors.Sleep(ctx, askEvery); err != nil {
			return err
		}
		state, err = l.masterState(ctx)
	}
	if err != nil {
		return fmt.Errorf("to learn whether %s allows faults: %w", l.config.Master, err)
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

func (l *Lab) masterState(ctx context.Context) (standalone.MasterState, error) {
	state, _, err := standalone.AskLeader[standalone.MasterState](ctx, l.driver.Env, l.masters, standalone.RequestMasterState{}, landWithin)
	return state, err
}
