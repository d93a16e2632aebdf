// Package running keeps track of a driver's running actions, so that they can be cancelled,
// and so that stopping the driver can wait for them.
package running

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
)

// These are the errors of the same names in package rdd.
var (
	ErrStopped   = errors.New("context stopped")
	ErrCancelled = errors.New("cancelled")
)

type (
	poolKey  struct{}
	groupKey struct{}
)

// InPool returns a context whose actions run in a scheduler pool.
func InPool(ctx context.Context, pool string) context.Context {
	return context.WithValue(ctx, poolKey{}, pool)
}

// InGroup returns a context whose actions belong to a group.
func InGroup(ctx context.Context, group string) context.Context {
	return context.WithValue(ctx, groupKey{}, group)
}

// Pool returns what InPool has set, or "".
func Pool(ctx context.Context) string {
	name, _ := ctx.Value(poolKey{}).(string)
	return name
}

// Group returns what InGroup has set, or "".
func Group(ctx context.Context) string {
	name, _ := ctx.Value(groupKey{}).(string)
	return name
}

// Actions is the running actions of one driver. It cancels by context, and not by job,
// because an action may be between two of its jobs.
type Actions struct {
	// AfterEach is called as each action ends.
	AfterEach func()
	// Prepare, if set, adds to the context of each action.
	Prepare func(context.Context) context.Context

	unfinished sync.WaitGroup

	mu      sync.Mutex
	stopped bool
	// failure is the error for the next action to report.
	failure   error
	lastError error
	// aborted is the error of all later actions.
	aborted error
	// groups has the group of each context that can be cancelled.
	groups map[*context.CancelCauseFunc]string
}

// Begin admits an action, and End must follow unless Begin fails.
func (a *Actions) Begin() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stopped {
		return ErrStopped
	}
	if a.aborted != nil {
		a.lastError = a.aborted
		return a.aborted
	}
	if failure := a.failure; failure != nil {
		a.failure, a.lastError = nil, failure
		return failure
	}
	a.unfinished.Add(1)
	return nil
}

// LastError returns the error of the action that ended last, which is nil if that action succeeded.
func (a *Actions) LastError() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.lastError
}

// End follows Begin, with what the action returns.
func (a *Actions) End(err error) {
	a.mu.Lock()
	a.lastError = err
	a.mu.Unlock()
	a.AfterEach()
	a.unfinished.Done()
}

// FailNext makes the next action fail with err, unless an earlier error is still waiting.
func (a *Actions) FailNext(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.failure = cmp.Or(a.failure, err)
}

// Cancellable returns a context that CancelGroup and CancelAll reach until release is called.
func (a *Actions) Cancellable(ctx context.Context) (_ context.Context, release func()) {
	if a.Prepare != nil {
		ctx = a.Prepare(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.groups == nil {
		a.groups = map[*context.CancelCauseFunc]string{}
	}
	a.groups[&cancel] = Group(ctx)
	return ctx, func() {
		cancel(nil)
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.groups, &cancel)
	}
}

// CancelGroup cancels the running actions of a group.
func (a *Actions) CancelGroup(group string) {
	a.cancel(fmt.Errorf("the job group %q was %w", group, ErrCancelled), func(g string) bool { return g == group })
}

// CancelAll cancels all running actions.
func (a *Actions) CancelAll() {
	a.cancel(fmt.Errorf("all jobs were %w", ErrCancelled), func(string) bool { return true })
}

// Abort fails the running actions, and all later actions.
func (a *Actions) Abort(cause error) {
	a.mu.Lock()
	a.aborted = cause
	a.mu.Unlock()
	a.cancel(cause, func(string) bool { return true })
}

func (a *Actions) cancel(cause error, matches func(group string) bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for cancel, group := range a.groups {
		if matches(group) {
			(*cancel)(cause)
		}
	}
}

// Stop refuses all later actions. It reports whether any action is running.
func (a *Actions) Stop() (isBusy bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stopped = true
	return len(a.groups) > 0
}

// IsStopped reports whether Stop has been called.
func (a *Actions) IsStopped() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.stopped
}

// Wait returns when all actions have ended. It must follow Stop.
func (a *Actions) Wait() { a.unfinished.Wait() }
