package store

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
)

// inFlight hides the delay of requests to a bucket.
const inFlight = 16

// Each calls do for 0 to n-1, several at a time, and starts no more after a failure.
// It never interrupts a call, whose request might still land after it has returned.
func Each(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	if n == 1 && ctx.Err() == nil {
		return do(context.WithoutCancel(ctx), 0)
	}
	group, going := errgroup.WithContext(ctx)
	if group.SetLimit(inFlight); SessionOf(ctx).Guard != nil {
		group.SetLimit(1) // so that a test stops at the same step each time
	}
	for i := 0; i < n && going.Err() == nil; i++ {
		if !hasFaults(ctx) {
			group.Go(func() error { return do(context.WithoutCancel(ctx), i) })
		} else if err := do(context.WithoutCancel(ctx), i); err != nil { // in order, so that a rule's nth picks the same call each time
			return errors.Join(err, group.Wait())
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
