package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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

// mayExist leaves it to take to report a bucket's failure.
func (f *Folder) mayExist(ctx context.Context) bool {
	if f.path.Bucket != "" {
		_, err := f.store.Claim(ctx, f.path) // which makes nothing in a bucket
		return err != nil
	}
	_, err := os.Lstat(f.path.Name)
	return err == nil
}

// take makes the folder if need be, locks it, and clears away what a dead driver left.
func (f *Folder) take(ctx context.Context) (err error) {
	isNew := f.options.Mode == New
	switch f.unclaim, err = f.store.Claim(ctx, f.path); {
	case errors.Is(err, fs.ErrExist):
		err = f.inherit(ctx)
	case errors.Is(err, store.ErrNoFolder) && isNew && f.path.Bucket == "":
		err = errExists
	}
	if err != nil {
		return err
	}
	waiting := f.options.Waiting
	if waiting == nil {
		waiting = func() {}
	}
	if f.lock, err = f.store.Lock(ctx, f.path, waiting); errors.Is(err, store.ErrLocked) {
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
	if err := f.clearTemporary(ctx); err != nil {
		return err
	}
	switch {
	case isNew: // another job may have come and gone since the first look
		if found, err := f.survey(ctx); err != nil || !found.data {
			return err
		}
		return errExists
	case f.options.Mode.Adds():
		return f.checkTable(ctx)
	}
	return nil
}

// inherit takes a folder that exists. One that holds only what a job left counts as that job's work,
// so that the same command can be run again.
func (f *Folder) inherit(ctx context.Context) error {
	isNew := f.options.Mode == New
	if !isNew && f.path.Bucket != "" {
		return nil
	}
	found, err := f.survey(ctx)
	switch {
	case err != nil:
		return err
	case found.mark, found.leftovers && !found.data:
		f.unclaim = func() { f.store.RemoveIfEmpty(f.path) }
	case isNew:
		return errExists
	}
	return nil
}

// findings is what an output folder holds.
type findings struct {
	mark bool
	// leftovers is a lock or a staging folder, and data is anything else.
	leftovers, data bool
}

func (f *Folder) survey(ctx context.Context) (found findings, _ error) {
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

// clearTemporary removes the staging folders of earlier jobs, which the lock shows to have ended.
// What another tool keeps there goes only if the whole folder is to be replaced.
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
		err = f.removeStaging(ctx, temporary.Join(job))
	}
	return err
}
