package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/vonk/vonk/rdd/internal/store"
)

// Publish moves the parts of each partition into place. If it fails, the folder is as it was before, or the
// error says how to restore it.
func (f *Folder) Publish(ctx context.Context, parts [][]Part) (err error) {
	r, backups, placed, err := f.plan(ctx, parts)
	if err == nil {
		err = f.announce(ctx, placed)
	}
	if err != nil {
		return errors.Join(err, f.giveUp(ctx))
	}
	if err := f.storeRecord(ctx, r); err != nil {
		return errors.Join(fmt.Errorf("publishing %s: %w", f.path, err), f.giveUp(ctx))
	}
	err = f.applyMoves(ctx, backups, placed)
	ctx = context.WithoutCancel(ctx)
	// Old data may be deleted only after the commit. If there is no old data, the cleanup comes first and the
	// commit is the very last step. A driver that dies has then not committed, so running an append again
	// cannot double it.
	if err == nil && !r.replacesData() {
		err = f.removeTemporary(ctx)
	}
	if err == nil {
		err = f.commit(ctx)
	}
	if err != nil {
		return f.rollBack(ctx, r, fmt.Errorf("publishing %s: %w", f.path, err))
	}
	defer func() { f.endLock(ctx, err) }()
	if err := f.store.Sync(f.path); err != nil {
		return fmt.Errorf("%s is published, but a power cut could still take that back: %w", f.path, err)
	}
	if r.replacesData() {
		if err := f.removeTemporary(ctx); err != nil {
			return fmt.Errorf("%s is whole, but its %s folder remains: %w", f.path, store.Temporary, err)
		}
	}
	return nil
}

// storeRecord writes the marker _UNFINISHED. On failure it tries to remove the marker. Nothing has moved yet,
// so a marker that remains is harmless.
func (f *Folder) storeRecord(ctx context.Context, r publishRecord) error {
	if err := f.syncAll(ctx, f.foldersOf([]store.Path{f.Staging.Join(started)})); err != nil {
		return err
	}
	if err := f.lock.Check(ctx); err != nil {
		return err
	}
	ctx, mark := context.WithoutCancel(ctx), f.path.Join(store.Unfinished)
	switch err := f.lock.Mark(store.Fenced(ctx, f.lock), r.encode(), f.Staging.Join(store.Unfinished)); {
	case errors.Is(err, fs.ErrExist): // the first release takes no lock
		return store.UnfinishedError(store.File{Path: mark})
	case err != nil:
		return errors.Join(err, f.removeSynced(ctx, mark))
	}
	return nil
}

// applyMoves syncs between its steps, so that a power cut cannot keep a later step and lose an earlier step.
func (f *Folder) applyMoves(ctx context.Context, backups, placed []move) error {
	if err := f.store.Sync(f.path); err != nil {
		return err
	}
	success, data := splitOffSuccess(backups, f.Staging.Join(replaced))
	for _, moves := range [][]move{success, data, placed} {
		if err := f.moveAll(ctx, moves); err != nil {
			return err
		}
	}
	if err := cmp.Or(f.checkSpelling(ctx, placed), f.lock.Check(ctx)); err != nil {
		return err
	}
	if err := store.WriteFile(store.Fenced(context.WithoutCancel(ctx), f.lock), f.store, f.path.Join(store.Success), f.successText(ctx)); err != nil {
		return err
	}
	return f.store.Sync(f.path)
}

// errInDoubt means that the outcome of the commit is unknown. The removal of the marker may still take effect,
// or another job may have undone the publish first. Moving any file now could show readers a mix of old and
// new.
var errInDoubt = errors.New("it is not known whether the new output stands")

// releasesAfterCommit reports whether the job keeps _LOCK through its commit. A later attempt can stop
// the job only by taking that file.
func (f *Folder) releasesAfterCommit() bool { return f.mayBeTaken || f.options.KeepLock != nil }

// endLock follows the commit.
func (f *Folder) endLock(ctx context.Context, failure error) {
	switch {
	case f.options.KeepLock != nil && failure == nil:
		f.options.KeepLock(f.lock)
	case f.releasesAfterCommit():
		f.abandonLock(ctx)
	default:
		f.lock.Close()
	}
}

// commit releases the lock, and then removes the marker, which makes the new output visible.
func (f *Folder) commit(ctx context.Context) error {
	if !f.releasesAfterCommit() {
		if err := f.lock.Release(ctx); err != nil {
			return err
		}
	}
	if err := f.lock.Check(ctx); err != nil {
		return err
	}
	mark := f.path.Join(store.Unfinished)
	err := f.store.Remove(store.Fenced(ctx, f.lock), mark)
	if err != nil {
		if _, statErr := f.store.Stat(ctx, mark); errors.Is(statErr, fs.ErrNotExist) {
			err = nil // only the response was lost
		}
	}
	if err = cmp.Or(err, f.lock.Check(ctx)); err != nil {
		return fmt.Errorf("%w: %w", errInDoubt, err)
	}
	return nil
}
