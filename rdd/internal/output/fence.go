package output

import (
	"context"
	"errors"
	"fmt"

	"github.com/vonk/vonk/rdd/internal/store"
)

// A driver that was only cut off may come back after its successor has started. Three things keep it from
// publishing. The successor takes the folder's lock, and the earlier attempt checks that lock before each step.
// With resume.dir, each check also covers the lock of that folder. And for an earlier attempt that asks for the
// lock only after its successor has gone, _SUCCESS names the later attempts that have published.

func (f *Folder) takeLock(ctx context.Context) (err error) {
	waiting := f.options.Waiting
	if waiting == nil {
		waiting = func() {}
	}
	if f.lock, err = f.store.Lock(ctx, f.path, waiting); err == nil && f.options.Rerun != nil {
		f.lock = rerunLock{f.lock, f.options.Rerun}
	}
	return err
}

// rerunLock is a folder's lock that also counts as lost once another run has taken over.
type rerunLock struct {
	store.Lock
	rerun *Rerun
}

func (l rerunLock) Check(ctx context.Context) error {
	if err := l.rerun.check(ctx); err != nil {
		return err
	}
	return l.Lock.Check(ctx)
}

// checkNotTaken comes before the steps that are harmless to another job, but not to a successor.
func (f *Folder) checkNotTaken(ctx context.Context) error {
	if !f.mayBeTaken {
		return nil
	}
	return f.lock.Check(ctx)
}

// Explain takes the failure of the job's tasks. If a successor has taken the folder, it returns that as the cause,
// since the tasks could only tell that their staging folder had gone.
func (f *Folder) Explain(ctx context.Context, failure error) error {
	if lost := f.checkNotTaken(context.WithoutCancel(ctx)); errors.Is(lost, store.ErrLockLost) {
		return fmt.Errorf("output %s: %w", f.options.Path, lost)
	}
	return failure
}

// abandonLock removes _LOCK if that still belongs to this job. The next job takes over a lock that remains.
func (f *Folder) abandonLock(ctx context.Context) {
	_ = f.lock.Release(context.WithoutCancel(ctx))
	f.lock.Close()
}

// checkAttempt refuses a folder to which a later attempt has published. It also settles the job's mode, now
// that the folder is locked, and prepares the attempt lines of _SUCCESS.
func (f *Folder) checkAttempt(ctx context.Context) error {
	own := store.SessionOf(ctx).Attempt
	if own == (store.Attempt{}) {
		return nil
	}
	text, err := readSuccess(ctx, f.store, f.path)
	if err != nil {
		return err
	}
	f.chooseMode(text, own)
	f.attemptLines, err = nextAttemptLines(text, own)
	return err
}
