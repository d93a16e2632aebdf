package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/internal/store"
)

// rollBack undoes a publish that has failed. If the undo fails too, the record stays for the next job.
func (f *Folder) rollBack(ctx context.Context, r publishRecord, failure error) error {
	if errors.Is(failure, errInDoubt) {
		f.lock.Close()
		return fmt.Errorf("%w. If %s has a file %s, run the job again, and otherwise look at the folder first", failure, f.path, store.Unfinished)
	}
	if err := f.undo(ctx, r); err != nil {
		_ = f.lock.Release(ctx) // the next job can take over a lock that remains
		if f.lock.Close(); errors.Is(err, store.ErrLockLost) {
			return fmt.Errorf("%w. The job that holds the lock next takes back what this job has moved", failure)
		}
		return fmt.Errorf("%w; and taking that back failed: %w. Run the job again, which first puts the old contents back from %s", failure, err, f.Staging.Join(replaced))
	}
	return errors.Join(failure, f.giveUp(ctx))
}

// undoDeadPublish undoes the publish of a marker in the folder. The marker's driver must have died, since this
// job holds the lock.
func (f *Folder) undoDeadPublish(ctx context.Context) error {
	mark, err := f.store.Stat(ctx, f.path.Join(store.Unfinished))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case mark.Size == 0: // the first release kept no record
		return store.UnfinishedError(mark)
	}
	r, err := f.readRecord(ctx, mark)
	if err != nil {
		return fmt.Errorf("reading %s, the record of a job that was killed while it published: %w", mark.Path, err)
	}
	if _, err := f.store.Stat(ctx, f.stagingOf(r.job).Join(started)); r.replacesData() && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("a job was killed while it published, and %s has been removed since, with what it held of the old contents: "+
			"%s lists the files concerned. Remove that mark to accept the folder as it is", f.stagingOf(r.job), mark.Path)
	}
	if err := f.undo(ctx, r); err != nil {
		return fmt.Errorf("undoing what a killed job had published: %w", err)
	}
	return nil
}

func (f *Folder) readRecord(ctx context.Context, mark store.File) (publishRecord, error) {
	file, err := f.store.Open(ctx, mark, store.Access{LikelyEnd: mark.Size})
	if err != nil {
		return publishRecord{}, err
	}
	defer file.Close()
	text, err := io.ReadAll(file.From(0))
	if err != nil {
		return publishRecord{}, err
	}
	r, err := decodeRecord(text)
	if err == nil && f.path.Bucket == "" && r.leavesFolder() {
		err = errDamaged
	}
	return r, err
}

// undo restores the old contents and removes the marker. It works after an interruption at any step of a
// publish, or of an earlier undo.
func (f *Folder) undo(ctx context.Context, r publishRecord) error {
	if err := f.checkNotTaken(ctx); err != nil {
		return err
	}
	backup, isReplaced := f.stagingOf(r.job).Join(replaced), map[string]bool{}
	for _, name := range r.replaced {
		isReplaced[name] = true
	}
	if err := f.withdrawSuccess(ctx, backup, isReplaced[store.Success]); err != nil {
		return err
	}
	found, err := f.contents(ctx, backup, func(name string) bool { return !isReplaced[name] })
	if err != nil {
		return err
	}
	var back []move
	for _, file := range found {
		if name := file.Path.Within(backup); isReplaced[name] {
			back = append(back, move{file, f.path.Join(name)})
			delete(isReplaced, name)
		}
	}
	// The names still in isReplaced were never moved out, or are already back. So any files under those names
	// are old, and must stay.
	if err := f.removeAdded(ctx, r.job, slices.DeleteFunc(slices.Clone(r.added), func(name string) bool { return liesIn(isReplaced, name) })); err != nil {
		return err
	}
	success, data := splitOffSuccess(back, f.path)
	for _, moves := range [][]move{data, success} {
		if err := f.moveAll(ctx, moves); err != nil {
			return err
		}
	}
	// On a disk, an empty folder would pass for a finished output.
	if err := f.store.MakeFolder(f.path.Join(store.Temporary)); err != nil {
		return err
	}
	return f.removeSynced(ctx, f.path.Join(store.Unfinished))
}

// withdrawSuccess takes _SUCCESS out of the folder before anything else moves. If the folder had a _SUCCESS
// before the publish and there is no backup of it, the current file becomes the backup.
func (f *Folder) withdrawSuccess(ctx context.Context, backup store.Path, hadSuccess bool) error {
	success, err := f.store.Stat(ctx, f.path.Join(store.Success))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if hadSuccess {
		if _, err := f.store.Stat(ctx, backup.Join(store.Success)); errors.Is(err, fs.ErrNotExist) {
			return f.moveAll(ctx, []move{{success, backup.Join(store.Success)}})
		} else if err != nil {
			return err
		}
	}
	return f.removeSynced(ctx, success.Path)
}

func (f *Folder) removeSynced(ctx context.Context, file store.Path) error {
	if err := f.eachLocked(ctx, 1, func(ctx context.Context, _ int) error { return f.store.Remove(ctx, file) }); err != nil {
		return err
	}
	return f.store.Sync(file.Folder())
}

// removeAdded takes the parts of a job out of the output, and removes the folders that this leaves empty.
func (f *Folder) removeAdded(ctx context.Context, job string, names []string) error {
	parts := make([]store.Path, len(names))
	for i, name := range names {
		parts[i] = f.path.Join(name)
	}
	if err := f.takeBack(ctx, job, names); err != nil {
		return err
	}
	if err := f.eachLocked(ctx, len(parts), func(ctx context.Context, i int) error { return f.store.Remove(ctx, parts[i]) }); err != nil {
		return err
	}
	folders := f.foldersOf(parts)
	for _, folder := range folders {
		f.store.RemoveIfEmpty(folder) // never the output folder itself, which still holds the marker
	}
	return f.syncAll(ctx, folders)
}

// liesIn reports whether a name, or one of the folders that lead to it, is in a set.
func liesIn(set map[string]bool, name string) bool {
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		if set[name[:end]] {
			return true
		}
	}
	return false
}
