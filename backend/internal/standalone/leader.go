package standalone

import (
	"context"
	"fmt"
	"time"

	"github.com/vonk/vonk/rpcenv"
)

// AskLeader returns the answer of the first master that is not a standby, and that master's address.
// The time limit applies to each master separately.
func AskLeader[R any](ctx context.Context, env *rpcenv.Env, masters []string, question any, within time.Duration) (answer R, leader string, failures error) {
	for _, address := range masters {
		var reply any
		client, err := env.Dial(address, MasterName)
		if err == nil {
			reply, err = rpcenv.Ask[any](ctx, client, question, within)
			_ = client.Close(ctx) // it has answered or failed already
		}
		if answer, leads := reply.(R); leads {
			return answer, address, nil
		} else if err == nil {
			err = fmt.Errorf("master at %s: it is a standby", address)
		}
		if failures == nil {
			failures = fmt.Errorf("cannot ask the %w", err)
		} else {
			failures = fmt.Errorf("%w; nor the %w", failures, err)
		}
	}
	return answer, "", failures
}
