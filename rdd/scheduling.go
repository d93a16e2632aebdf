package rdd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/vonk/vonk/rdd/internal/running"
)

// PoolConfig is a pool's share of the executors. The zero value is what a pool
// has that was never defined.
type PoolConfig struct {
	// MinShare is how many of its tasks run before any pool gets more than its own minimum.
	MinShare int
	// Weight is its part of what is left. Zero means one.
	Weight int
	// Fair shares the pool equally among its stages. Without it, the oldest job goes first.
	Fair bool
}

// Pool defines a pool, for when the setting scheduler.mode is FAIR.
func Pool(name string, config PoolConfig) Option {
	mode := "FIFO"
	if config.Fair {
		mode = "FAIR"
	}
	return Set("scheduler.pool."+name, fmt.Sprintf("weight=%d,minShare=%d,schedulingMode=%s", cmp.Or(config.Weight, 1), config.MinShare, mode))
}

// InPool returns a context whose actions run in a pool. Other actions run in "default".
func InPool(ctx context.Context, pool string) context.Context {
	return running.InPool(ctx, pool)
}

// InGroup returns a context whose actions belong to a group. The group shows in
// events, and lets code that does not have the context cancel them.
func InGroup(ctx context.Context, group string) context.Context {
	return running.InGroup(ctx, group)
}

// ErrCancelled is in the error of an action that CancelGroup or CancelAll has ended.
var ErrCancelled = running.ErrCancelled

// CancelGroup ends the running actions of a group, and kills the tasks that no
// other job needs. Later actions of the group run as usual.
func (sc *Context) CancelGroup(group string) {
	if sc.driver != nil {
		sc.driver.Graph.Driver.Actions.CancelGroup(group)
	}
}

// CancelAll ends all running actions. The context stays usable.
func (sc *Context) CancelAll() {
	if sc.driver != nil {
		sc.driver.Graph.Driver.Actions.CancelAll()
	}
}
