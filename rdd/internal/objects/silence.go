package objects

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"gocloud.dev/gcerrors"

	"github.com/vonk/vonk/rdd/internal/store"
)

// The drivers set no limit on a server that has gone silent. These are variables for
// the sake of tests.
var (
	patience = time.Minute
	// A copy or an upload shows no progress until it is done.
	longPatience = 15 * time.Minute
)

var errSilent = errors.New("the server stopped answering")

// watched is a context for requests, which ends when the server is silent for too long.
type watched struct {
	context.Context
	cancel context.CancelCauseFunc

	mu sync.Mutex
	// timer runs during a step.
	timer *time.Timer
	limit time.Duration
}

type watchedKey struct{}

func watch(ctx context.Context) *watched {
	w := new(watched)
	w.Context, w.cancel = context.WithCancelCause(context.WithValue(ctx, watchedKey{}, w))
	return w
}

// Progress starts the limit on silence anew. A driver calls it with a request's context before and
// after each attempt, so that its retries are not cut short.
func Progress(ctx context.Context) {
	if w, ok := ctx.Value(watchedKey{}).(*watched); ok {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.timer != nil {
			w.timer.Reset(w.limit)
		}
	}
}

func (w *watched) startTimer(limit time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer, w.limit = time.AfterFunc(limit, func() { w.cancel(errSilent) }), limit
}

func (w *watched) stopTimer() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.timer = nil
}

// within runs a step that uses the context, and gives its error in the terms of a store.
func (w *watched) within(limit time.Duration, step func() error) error {
	w.startTimer(limit)
	defer w.stopTimer()
	switch err := step(); {
	case err == nil:
		return nil
	case w.Err() != nil:
		return context.Cause(w)
	case gcerrors.Code(err) == gcerrors.NotFound:
		return storeError{err, fs.ErrNotExist}
	case gcerrors.Code(err) == gcerrors.PermissionDenied:
		return storeError{err, fs.ErrPermission}
	default:
		return err
	}
}

func request(ctx context.Context, limit time.Duration, do func(context.Context) error) error {
	if err := store.CheckFence(ctx); err != nil {
		return err
	}
	w := watch(ctx)
	defer w.cancel(nil)
	return w.within(limit, func() error { return do(w) })
}

// storeError has a driver's text, and is one of the errors of package fs.
type storeError struct {
	error
	kind error
}

func (e storeError) Unwrap() error { return e.kind }
