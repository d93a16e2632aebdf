package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/internal/store"
)

var errExists = errors.New("already exists: remove it, name another folder, or ask for overwriting")

// checkPath returns the absolute path of an output.
func checkPath(o Options) (store.Path, error) {
	if o.Path == (store.Path{}) {
		return o.Path, errors.New("the output path is empty")
	}
	path, err := o.Path.Absolute()
	switch {
	case err != nil:
		return path, err
	case path.Bucket != "" && path.Name == "":
		return path, fmt.Errorf("output %s is a whole bucket: name a folder in it", path)
	case path.Bucket != "" && !fs.ValidPath(path.Name):
		return path, fmt.Errorf("output %s has a name that is empty, . or .., which servers treat differently", path)
	case path.Bucket == "" && o.Mode == Overwrite && holdsWorkingFolder(path.Name):
		return path, fmt.Errorf("output %s is or holds the working folder, and overwriting would remove all that is in it: name a folder of its own", o.Path)
	}
	return path, nil
}

func holdsWorkingFolder(path string) bool {
	folder, err := os.Stat(path)
	if err != nil {
		return false
	}
	var below fs.FileInfo
	for up := "."; ; up += string(filepath.Separator) + ".." {
		info, err := os.Stat(up)
		if err != nil || os.SameFile(info, below) {
			return false
		} else if os.SameFile(info, folder) {
			return true
		}
		below = info
	}
}

// mayExist also returns true if a bucket fails, so that acquire reports the failure.
func (f *Folder) mayExist(ctx context.Context) bool {
	if f.path.Bucket != "" {
		_, err := f.store.Claim(ctx, f.path) // which makes nothing in a bucket
		return err != nil
	}
	_, err := os.Lstat(f.path.Name)
	return err == nil
}

// acquire makes the folder if need be, locks it, and cleans up after any dead driver.
func (f *Folder) acquire(ctx context.Context) (err error) {
	isNew := f.options.Mode == New
	if err := f.options.Rerun.check(ctx); err != nil {
		return err
	}
	switch f.unclaim, err = f.store.Claim(ctx, f.path); {
	case errors.Is(err, fs.ErrExist):
		err = f.adoptExisting(ctx)
	case errors.Is(err, store.ErrNoFolder) && isNew && f.path.Bucket == "":
		err = errExists
	}
	if err != nil {
		return err
	}
	if err = f.takeLock(ctx); errors.Is(err, store.ErrLocked) {
		if f.unclaim = nil; isNew { // the folder is the other job's now
			err = fmt.Errorf("it already exists, and %w", err)
		}
	}
	if err != nil {
		return err
	}
	if err := f.undoDeadPublish(ctx); err != nil {
		return err
	}
	if err := f.checkAttempt(ctx); err != nil {
		return err
	}
	if err := f.clearTemporary(ctx); err != nil {
		return err
	}
	switch {
	case f.options.Mode == New: // another job may have come and gone since the first look
		if found, err := f.inspect(ctx); err != nil || !found.data {
			return err
		}
		return errExists
	case f.options.Mode.Adds():
		return f.checkTable(ctx)
	}
	return nil
}

// adoptExisting decides whether the job may use a folder that exists. A folder that holds only the leftovers
// of a dead job counts as new, so that the same command can be run again.
func (f *Folder) adoptExisting(ctx context.Context) error {
	isNew := f.options.Mode == New
	if !isNew && f.path.Bucket != "" {
		return nil
	}
	found, err := f.inspect(ctx)
	switch {
	case err != nil:
		return err
	case found.mark, found.leftovers && !found.data:
		f.unclaim = func() { f.store.RemoveIfEmpty(f.path) }
	case f.mayBeTaken && !found.data: // an earlier run may have died just as it made or removed the folder
	case isNew:
		return errExists
	}
	return nil
}

// folderState is what an output folder holds.
type folderState struct {
	mark bool
	// leftovers says that the folder has a lock or a staging folder, and data that it has anything else.
	leftovers, data bool
}

func (f *Folder) inspect(ctx context.Context) (found folderState, _ error) {
	files, err := f.contents(ctx, f.path, func(name string) bool {
		found.leftovers = found.leftovers || name == store.Temporary
		return name == store.Temporary
	})
	for _, file := range files {
		switch top, below := firstTwoNames(file.Path.Within(f.path)); {
		case top == store.Unfinished:
			found.mark = true
		case top == store.Locked, top == store.Temporary && isJob(below):
			found.leftovers = true
		default:
			found.data = true
		}
	}
	return found, err
}

func firstTwoNames(path string) (first, second string) {
	first, rest, _ := strings.Cut(path, "/")
	second, _, _ = strings.Cut(rest, "/")
	return first, second
}

// clearTemporary removes the staging folders of earlier jobs, which must have ended, since this job holds the
// lock. It only closes the staging folders whose parts a rerun may use. Other tools' files under _temporary are
// removed only when overwriting.
func (f *Folder) clearTemporary(ctx context.Context) error {
	temporary := f.path.Join(store.Temporary)
	files, err := f.contents(ctx, temporary, nil)
	if err == nil && len(files) > 0 {
		err = f.store.Sync(f.path) // the driver may have died before its commit was safe
	}
	cleared := map[string]bool{}
	for i := 0; err == nil && i < len(files); i++ {
		job, _ := firstTwoNames(files[i].Path.Within(temporary))
		if cleared[job] || !isJob(job) && f.options.Mode != Overwrite {
			continue
		}
		cleared[job] = true
		if err = f.checkNotTaken(ctx); err == nil && slices.Contains(f.keptJobs(), job) {
			err = f.store.Remove(ctx, temporary.Join(job).Join(started))
		} else if err == nil {
			err = f.removeStaging(ctx, temporary.Join(job))
		}
	}
	return err
}
