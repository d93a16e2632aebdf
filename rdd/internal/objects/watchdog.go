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

// The drivers have no timeout for a server that stops responding. These limits are variables so that tests can
// shorten them.
var (
	silenceLimit = time.Minute
	// A copy or an upload shows no progress until it is done.
	longSilenceLimit = 15 * time.Minute
)

var errSilent = errors.New("the server stopped answering")

// watchdog is a context for requests. It is cancelled when the server is silent for too long.
type watchdog struct {
	context.Context
	cancel context.CancelCauseFunc

	mu sync.Mutex
	// timer is set only during a call of within.
	timer *time.Timer
	limit time.Duration
}

type watchdogKey struct{}

func newWatchdog(ctx context.Context) *watchdog {
	w := new(watchdog)
	w.Context, w.cancel = context.WithCancelCause(context.WithValue(ctx, watchdogKey{}, w))
	return w
}

// Progress restarts the timeout of a request's context. A driver calls it before and after each attempt, so
// that its retries are not cut short.
func Progress(ctx context.Context) {
	if w, ok := ctx.Value(watchdogKey{}).(*watchdog); ok {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.timer != nil {
			w.timer.Reset(w.limit)
		}
	}
}

func (w *watchdog) startTimer(limit time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer, w.limit = time.AfterFunc(limit, func() { w.cancel(errSilent) }), limit
}

func (w *watchdog) stopTimer() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.timer = nil
}

// within runs a step that uses the context, with a limit on silence. It translates the driver's errors to
// those of package fs.
func (w *watchdog) within(limit time.Duration, step func() error) error {
	w.startTimer(limit)
	defer w.stopTimer()
	err := step()
	if err == nil {
		return nil
	}
	code := gcerrors.Code(err)
	if explained, ok := errors.AsType[Explained](err); ok {
		err = explained
	}
	switch {
	case w.Err() != nil:
		return context.Cause(w)
	case code == gcerrors.NotFound:
		return storeError{err, fs.ErrNotExist}
	case code == gcerrors.PermissionDenied:
		return storeError{err, fs.ErrPermission}
	default:
		return err
	}
}

// request checks the context's fence, unless the dialect will. A check may cost requests of its own.
func (b bucket) request(ctx context.Context, limit time.Duration, do func(context.Context) error) error {
	if !b.dialect.ChecksFence() {
		if err := store.CheckFence(ctx); err != nil {
			return err
		}
	}
	w := newWatchdog(ctx)
	defer w.cancel(nil)
	return w.within(limit, func() error { return do(w) })
}

// storeError keeps a driver's message, and unwraps to an error of package fs.
type storeError struct {
	error
	kind error
}

func (e storeError) Unwrap() error { return e.kind }
