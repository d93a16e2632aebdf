package rdd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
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

type (
	poolKey  struct{}
	groupKey struct{}
)

// InPool returns a context whose actions run in a pool. Others run in "default".
func InPool(ctx context.Context, pool string) context.Context {
	return context.WithValue(ctx, poolKey{}, pool)
}

// InGroup returns a context whose actions belong to a group. The group shows in
// events, and lets code that does not have the context cancel them.
func InGroup(ctx context.Context, group string) context.Context {
	return context.WithValue(ctx, groupKey{}, group)
}

func label[K poolKey | groupKey](ctx context.Context) string {
	name, _ := ctx.Value(K{}).(string)
	return name
}

// ErrCancelled is in the error of an action that CancelGroup or CancelAll has ended.
var ErrCancelled = errors.New("cancelled")

// CancelGroup ends the running actions of a group, and kills the tasks that no
// other job needs. Later actions of the group run as usual.
func (sc *Context) CancelGroup(group string) {
	sc.app.running.cancel(fmt.Errorf("the job group %q was %w", group, ErrCancelled), func(g string) bool { return g == group })
}

// CancelAll ends all running actions. The context stays usable.
func (sc *Context) CancelAll() {
	sc.app.running.cancel(fmt.Errorf("all jobs were %w", ErrCancelled), func(string) bool { return true })
}

// runningActions cancels by context, and not by job, because an action may be
// between two of its jobs.
type runningActions struct {
	mu sync.Mutex
	// groups holds that of each action.
	groups map[*context.CancelCauseFunc]string
}

func (r *runningActions) join(ctx context.Context) (_ context.Context, leave func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.groups == nil {
		r.groups = map[*context.CancelCauseFunc]string{}
	}
	r.groups[&cancel] = label[groupKey](ctx)
	return ctx, func() {
		cancel(nil)
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.groups, &cancel)
	}
}

func (r *runningActions) cancel(cause error, matches func(group string) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for cancel, group := range r.groups {
		if matches(group) {
			(*cancel)(cause)
		}
	}
}
